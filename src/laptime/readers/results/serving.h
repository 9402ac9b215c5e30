// What the readers of servers' results share. Each of them puts its tool's figures under the keys
// of `vllm bench serve`, so that one function turns those into a Run.
#pragma once

#include "laptime/base/value.h"
#include "laptime/model/run.h"

namespace laptime {

/// Makes a result of whichever of vLLM's or SGLang's keys the document has. Any other key that
/// holds text becomes a fact, since that is how vLLM saves its `--metadata`.
Run serving_result(const Value& document);

/// Sets the fact `name` to the mean tokens of a request, if they are above 0.
void set_length(Run& result, const std::string& name, std::optional<double> tokens);
/// Sets the tokens in for each token out, which tell work apart where lengths are unknown. They
/// follow from the totals given, or else from the result's rates.
void set_token_mix(Run& result, std::optional<double> input = {},
                   std::optional<double> output = {});
/// Marks a result whose rates and milliseconds were printed with two decimals.
void mark_as_summary(Run& result);

/// Adds the settings in SGLang's `server_info`. (sglang_server.cpp)
void add_server_info(const Value& info, Run& result);
/// Adds the video, images and audio that vLLM-Omni's `bench serve` puts beside vLLM's keys.
/// (diffusion_serving.cpp)
void add_media(const Value& document, Run& result);
/// Makes a result of the keys of vLLM-Omni's diffusion benchmarks. (diffusion_serving.cpp)
Run diffusion_result(const Value& document);
/// Adds goodput, and all else that `laptime load` puts beside vLLM's keys. (own_load.cpp)
void add_load_keys(const Value& document, Run& result);
/// Reads such a result's single requests, and its server's metrics. (load_requests.cpp)
ServedLoad served_load(const Value& document);

}  // namespace laptime
