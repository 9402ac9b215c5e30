// What a server ran in one step, as the step's annotation states it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace laptime {

/// No server has more requests or tokens in a step, so a larger count is damage.
constexpr std::int64_t kMaxBatchTokens = std::int64_t{1} << 31U;

/// The requests of a step that are in one phase. A member that is 0 was not stated.
struct PhaseRequests {
  std::int64_t count = 0;
  std::int64_t tokens = 0;  ///< Those that the step computes.
  std::int64_t keys = 0;    ///< Those that the requests have in all, the cached ones included.
  std::int64_t pairs = 0;   ///< Of a query and a key that it attends to.

  bool operator==(const PhaseRequests&) const = default;
};

struct ServedBatch {
  PhaseRequests prefill;
  PhaseRequests decode;
  /// The size of the graphs that it replayed, or a lower bound of that; 0 if unknown.
  std::int64_t padded_tokens = 0;

  [[nodiscard]] std::int64_t tokens() const { return prefill.tokens + decode.tokens; }
  bool operator==(const ServedBatch&) const = default;
};

/// Returns, for each of a server's steps, at least how many requests await their next token. A step
/// that only prefills holds up those that decode after it, less those that it admits itself.
std::vector<std::int64_t> decoding_requests(std::span<const ServedBatch> batches);

}  // namespace laptime
