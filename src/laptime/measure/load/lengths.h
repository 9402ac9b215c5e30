// The lengths of random prompts and their replies, which the two benchmarks draw differently.
#pragma once

#include "laptime/measure/load/plan.h"

namespace laptime {

/// Lengths are drawn uniformly from this range, which includes both ends.
struct TokenRange {
  int low = 0;
  int high = 0;
};

/// Returns the tokens that the server should count in a prompt, without the shared prefix.
TokenRange input_range(const PromptOptions& options);
TokenRange output_range(const PromptOptions& options);

struct Lengths {
  int input = 0;  ///< Without the special tokens.
  int output = 0;
};

/// Returns the lengths of the request at `index`, which are the same in every round. The server
/// adds `special_tokens` to each prompt.
Lengths draw_lengths(const PromptOptions& options, int special_tokens, std::uint64_t seed,
                     std::size_t index);

/// Returns the tokens in the prefix that a group of requests shares.
int draw_prefix_length(const PromptOptions& options, std::uint64_t seed, std::size_t group);

}  // namespace laptime
