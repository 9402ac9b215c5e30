// Patterns in a ledger's shapes that are known to be slow.
#pragma once

#include <optional>
#include <set>

#include "laptime/explain/thresholds.h"
#include "laptime/model/profile/ledger.h"

namespace laptime {

/// Returns a dimension of a GEMM or convolution that keeps its rows from being aligned, if any
/// does.
std::optional<std::int64_t> misaligned_dimension(const Line& line, const Thresholds& thresholds);

/// Returns the bytes in the weights of each of the ledger's plain GEMMs.
std::set<double> weight_sizes(const Ledger& ledger);

/// The score matrices of attention that is written by hand. They are recognised as what one GEMM
/// produces, a softmax normalises, and another GEMM consumes.
class ScoreMatrices {
 public:
  explicit ScoreMatrices(const Ledger& ledger);

  /// Returns whether a line reads or writes the scores, or their gradient.
  [[nodiscard]] bool touched_by(const Line& line) const;

 private:
  std::set<Shape> shapes_;  // (all heads, queries, keys)
};

}  // namespace laptime
