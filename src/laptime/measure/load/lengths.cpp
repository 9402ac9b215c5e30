#include "laptime/measure/load/lengths.h"

#include <cmath>

#include "laptime/base/check.h"
#include "laptime/measure/load/arrivals.h"

namespace laptime {
namespace {

// Each benchmark's default for --random-output-len.
constexpr int kVllmOutputTokens = 128;
constexpr int kSglangOutputTokens = 1024;

TokenRange range_around(int tokens, double ratio, Benchmark benchmark) {
  if (benchmark == Benchmark::kSglang) {
    return {std::max(static_cast<int>(tokens * ratio), 1), tokens};
  }
  return {std::max(static_cast<int>(std::floor(tokens * (1 - ratio))), 1),
          std::max(static_cast<int>(std::ceil(tokens * (1 + ratio))), 1)};
}

int draw_from(TokenRange range, std::mt19937_64& random) {
  const int choices = range.high - range.low + 1;
  CHECK(choices > 0);
  return range.low + static_cast<int>(random() % static_cast<std::uint64_t>(choices));
}

}  // namespace

TokenRange input_range(const PromptOptions& options) {
  return range_around(options.input_tokens, options.input_ratio, options.benchmark);
}

TokenRange output_range(const PromptOptions& options) {
  int usual = kVllmOutputTokens;
  if (options.benchmark == Benchmark::kSglang) usual = kSglangOutputTokens;
  return range_around(options.output_tokens.value_or(usual), options.output_ratio,
                      options.benchmark);
}

Lengths draw_lengths(const PromptOptions& options, int special_tokens, std::uint64_t seed,
                     std::size_t index) {
  std::mt19937_64 random = random_for(~seed, 0, index);
  const auto draw = [&](TokenRange range) { return draw_from(range, random); };
  // SGLang takes the special tokens off each length, and vLLM off the middle of the range.
  Lengths lengths;
  if (options.benchmark == Benchmark::kSglang) {
    lengths.input = std::max(draw(input_range(options)) - special_tokens, 1);
  } else {
    lengths.input = draw(range_around(options.input_tokens - special_tokens, options.input_ratio,
                                      options.benchmark));
  }
  lengths.output = draw(output_range(options));
  return lengths;
}

int draw_prefix_length(const PromptOptions& options, std::uint64_t seed, std::size_t group) {
  // Only SGLang's benchmark varies it.
  if (options.dataset != kSharedPrefixDataset || options.prefix_tokens == 0) {
    return options.prefix_tokens;
  }
  std::mt19937_64 random = random_for(~seed, 1, group);
  return draw_from(range_around(options.prefix_tokens, options.input_ratio, options.benchmark),
                   random);
}

}  // namespace laptime
