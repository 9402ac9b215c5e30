// Which pairs of a query and a key attention scores, and so how much work it does.
#pragma once

#include <optional>
#include <string>

#include "laptime/analysis/operations/inputs.h"

namespace laptime {

/// A band around the diagonal of the scores. A causal mask is one that ends at the diagonal.
struct AttentionMask {
  /// With more keys than queries, the diagonal runs either from the first key or to the last.
  bool to_last_key = true;
  std::optional<double> before;  ///< The keys that a query sees before its own; absent if all.
  std::optional<double> after;

  /// Returns the area of the band, so a causal mask on n tokens has n * n / 2.
  [[nodiscard]] double pairs(double queries, double keys) const;
  /// Returns how many keys are seen by any query.
  [[nodiscard]] double keys_seen(double queries, double keys) const;
  /// Returns text such as "causal, window 4096", or "" if all pairs are scored.
  [[nodiscard]] std::string text(double queries, double keys) const;
};

/// Makes a mask from FlashAttention's settings, in which a negative side of the window has no
/// limit.
AttentionMask flash_mask(bool causal, std::int64_t left, std::int64_t right);

/// Reads the mask of an operator that takes a causal flag followed by the two sides of a window, as
/// FlashAttention and its ports do. Their positions move between versions, so they are found by
/// their types. Returns nothing if they were not recorded, or if chunks or sinks alter the mask.
std::optional<AttentionMask> find_flash_mask(const Inputs& inputs);

}  // namespace laptime
