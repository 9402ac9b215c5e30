// What the JSON and the console output of offline benchmarks share.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// Of one batch of made-up prompts, from its prefill to its last token.
Run batch_result(const char* format);
/// Of many prompts that an engine was handed at once.
Run prompts_result(const char* format);

/// Also sets the rates that follow from its time, so that must be set first.
void set_batch_shape(Run& result, std::optional<double> batch, std::optional<double> input,
                     std::optional<double> output);
/// The mean tokens of a prompt and its reply together, which is all that some results say.
void set_total_length(Run& result, double tokens);

}  // namespace laptime
