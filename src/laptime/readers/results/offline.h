// What the JSON and the console output of offline benchmarks share. Those run an engine without a
// server. Their items are batches and prompts, so that they never rank beside a server's requests.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// Begins the result of one batch of made-up prompts, from its prefill to its last token.
Run batch_result(const char* format);
/// Begins the result of many prompts that an engine was handed at once.
Run prompts_result(const char* format);
/// Corrects a result of SGLang's bench_offline_throughput, which has the keys of a server's.
Run as_sglang_offline(Run result);

/// Sets a batch's size and lengths, and the rates that follow from its time. Set that time first.
void set_batch_shape(Run& result, std::optional<double> batch, std::optional<double> input,
                     std::optional<double> output);
/// Sets the mean tokens of a prompt and its reply together, which is all that some results state.
void set_total_length(Run& result, double tokens);

}  // namespace laptime
