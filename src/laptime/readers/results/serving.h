// What the readers of servers' results share. Each of them puts its tool's figures under the keys
// of `vllm bench serve`, so that one function turns those into a Run.
#pragma once

#include "laptime/readers/results/formats.h"

namespace laptime {

/// Consoles and CSV files have two decimals.
constexpr double kPrintedRounding = 0.005;

/// Of whatever keys it has. Any other key with text is a field, as `--metadata` is.
Run serving_result(const Value& document);
/// The same figures, of prompts that an engine was handed all at once, without a server.
Run as_offline_throughput(Run served);

/// The mean tokens of a request, if they are above 0.
void set_length(Run& result, const std::string& name, std::optional<double> tokens);
/// Where lengths are unknown, the tokens in for each token out still tell work apart. It goes by
/// the totals given, or else by the result's rates.
void set_token_mix(Run& result, std::optional<double> input = {},
                   std::optional<double> output = {});
/// For a result whose rates and milliseconds were printed with two decimals.
void mark_as_summary(Run& result);

/// From SGLang's `server_info`.
void add_server_info(const Value& info, Run& result);
/// The video, images and audio that vLLM-Omni's `bench serve` adds to vLLM's keys.
void add_media(const Value& document, Run& result);
/// What `laptime load` adds to them.
void add_load_keys(const Value& document, Run& result);

}  // namespace laptime
