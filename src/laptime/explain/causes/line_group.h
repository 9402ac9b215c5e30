// Some of a diff's lines taken together, which is what a rule judges and claims.
#pragma once

#include <functional>

#include "laptime/explain/amounts.h"
#include "laptime/explain/match.h"

namespace laptime {

/// Calls per step are means over steps and ranks, so the same program's may differ by this much.
constexpr double kSameCallsTolerance = 0.01;
/// A count of kernels, launches or calls is evidence of a change only if it moved by more than
/// this.
constexpr double kSimilarCountTolerance = 0.1;

struct LineGroup {
  std::vector<std::size_t> members;  ///< Indices of the diff's lines.
  std::vector<const Line*> a_lines;  ///< The ledger lines of those in A.
  std::vector<const Line*> b_lines;
  Line a;  ///< `a_lines` merged, under the key that they have in common.
  Line b;

  [[nodiscard]] Nanos delta() const { return b.time - a.time; }
  /// Returns whether both runs make calls on these lines.
  [[nodiscard]] bool two_sided() const { return a.calls > 0 && b.calls > 0; }
  [[nodiscard]] const Line& slower() const { return delta() >= 0ns ? b : a; }
  [[nodiscard]] const Line& faster() const { return delta() >= 0ns ? a : b; }
  [[nodiscard]] const std::vector<const Line*>& slower_lines() const;
  [[nodiscard]] const std::vector<const Line*>& faster_lines() const;
  [[nodiscard]] bool same_calls() const { return is_near(a.calls, b.calls, kSameCallsTolerance); }
  /// Returns whether both sides have one and the same known shape.
  [[nodiscard]] bool same_shapes() const {
    return !a.key.shapes.empty() && a.key.shapes == b.key.shapes;
  }
  /// Returns whether both sides have one and the same known operation.
  [[nodiscard]] bool same_operation() const {
    return !a.key.operation.empty() && a.key.operation == b.key.operation;
  }
  /// Returns whether `holds` is true of every line on both sides.
  [[nodiscard]] bool all(const std::function<bool(const Line&)>& holds) const;
};

using LineGroups = std::vector<const LineGroup*>;

/// `members` are indices into `lines`.
LineGroup make_line_group(std::span<const DiffLine> lines, std::vector<std::size_t> members);

/// Puts the largest change first, whatever its sign.
void sort_by_change(std::vector<LineGroup>& groups);

}  // namespace laptime
