// Patterns in a ledger's shapes that are known to be slow.
#pragma once

#include <set>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// A dimension of a matrix operation that keeps its rows from being aligned.
std::optional<std::int64_t> misaligned_dimension(const Line& line);

/// The scores of attention written by hand: what a softmax normalises between two products.
class ScoreMatrices {
 public:
  explicit ScoreMatrices(const Ledger& ledger);

  /// Whether a line reads or writes them, or their gradient.
  [[nodiscard]] bool touched_by(const Line& line) const;

 private:
  std::set<Shape> shapes_;  // (all heads, queries, keys)
};

}  // namespace laptime
