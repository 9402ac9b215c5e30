// The lengths of random prompts and their replies, which the two benchmarks draw differently.
#pragma once

#include "laptime/measure/load/plan.h"

namespace laptime {

/// Both ends are in it, and each length is as likely as another.
struct TokenRange {
  int low = 0;
  int high = 0;
};

/// What the server is to count in a prompt, beside the shared prefix.
TokenRange input_range(const PromptOptions& options);
TokenRange output_range(const PromptOptions& options);

struct Lengths {
  int input = 0;  ///< Without the special tokens.
  int output = 0;
};

/// Those of the request at `index`, in any round. The server adds `special_tokens` to each prompt.
Lengths draw_lengths(const PromptOptions& options, int special_tokens, std::uint64_t seed,
                     std::size_t index);

}  // namespace laptime
