// Some of a diff's lines taken together.
#pragma once

#include <functional>

#include "laptime/explain/amounts.h"
#include "laptime/explain/match.h"
#include "laptime/explain/thresholds.h"

namespace laptime {

using Lines = std::vector<const Line*>;

struct LineGroup {
  std::vector<std::size_t> members;  ///< Indices of the diff's lines.
  Lines a_lines;                     ///< The ledger lines of those in A.
  Lines b_lines;
  Line a;  ///< `a_lines` merged, under the key that they have in common.
  Line b;
  bool same_calls = false;

  [[nodiscard]] Nanos delta() const { return b.time - a.time; }
  /// Returns whether both runs make calls on these lines.
  [[nodiscard]] bool two_sided() const { return a.calls > 0 && b.calls > 0; }
  [[nodiscard]] const Line& slower() const { return delta() >= 0ns ? b : a; }
  [[nodiscard]] const Line& faster() const { return delta() >= 0ns ? a : b; }
  [[nodiscard]] const Lines& slower_lines() const { return delta() >= 0ns ? b_lines : a_lines; }
  [[nodiscard]] const Lines& faster_lines() const { return delta() >= 0ns ? a_lines : b_lines; }
  [[nodiscard]] Category category() const { return (a_lines.empty() ? b : a).key.category; }
  /// Returns whether both sides have one and the same known shape.
  [[nodiscard]] bool same_shapes() const {
    return !a.key.shapes.empty() && a.key.shapes == b.key.shapes;
  }
  /// Returns whether both sides have one and the same known operation.
  [[nodiscard]] bool same_operation() const {
    return !a.key.operation.empty() && a.key.operation == b.key.operation;
  }
  /// These return whether `holds` is true of every line on both sides, or of any.
  [[nodiscard]] bool all(const std::function<bool(const Line&)>& holds) const;
  [[nodiscard]] bool any(const std::function<bool(const Line&)>& holds) const;
};

/// `members` are indices into `lines`.
LineGroup make_line_group(std::span<const DiffLine> lines, std::vector<std::size_t> members,
                          const Thresholds& thresholds);

}  // namespace laptime
