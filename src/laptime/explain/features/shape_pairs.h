// Pairs each shape of a group in one run with the shape that it most likely became in the other.
#pragma once

#include <optional>

#include "laptime/explain/features/line_group.h"

namespace laptime {

/// A group's work at one shape in A, and at its counterpart in B. A side without one has no calls.
struct ShapePair {
  Line a;
  Line b;

  [[nodiscard]] Nanos delta() const { return b.time - a.time; }
};

/// Returns the slower side's shapes, the longest first, each with its counterpart. The faster
/// side's shapes that have none come last.
std::vector<ShapePair> pair_shapes(const LineGroup& group);

/// Returns whether every shape has a counterpart, from which it differs in about half of its
/// dimensions at most.
bool shapes_correspond(const LineGroup& group);

/// One dimension's size in each run.
struct DimensionChange {
  std::int64_t a;
  std::int64_t b;
  std::int64_t alignment;  ///< What it must be a multiple of for the fast kernels.

  [[nodiscard]] bool alignment_differs() const {
    return (a % alignment == 0) != (b % alignment == 0);
  }
  auto operator<=>(const DimensionChange&) const = default;
};

/// Returns the change of one dimension that goes with the most change in time, over all the pairs.
std::optional<DimensionChange> main_dimension_change(const std::vector<const LineGroup*>& groups);

}  // namespace laptime
