// How the two sides of a group differ, in figures and in words.
#pragma once

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/explain/causes/case.h"

namespace laptime {

/// The work of each side, in a unit of their own: FLOPs, elements or calls, whichever is known.
std::pair<double, double> amounts_of_work(const Group& group);

/// Each side's lines, named by type; where a side recorded no inputs, both go by kernels' names.
std::pair<std::vector<Part>, std::vector<Part>> types_of(const Group& group);
bool types_differ(const Group& group);
/// Whether every shape has one on the other side from which it differs in few dimensions.
bool shapes_correspond(const Group& group);
/// Whether each side spends much of a matrix operation in inner operators that the other lacks.
bool back_ends_differ(const Group& group);
/// Whether inner operators that only one side has, such as adding a bias, are most of the change.
bool helpers_differ(const Group& group);
bool layouts_differ(const Group& group);

struct DimensionChange {
  std::int64_t a;
  std::int64_t b;
  std::int64_t alignment;

  [[nodiscard]] bool alignment_differs() const {
    return (a % alignment == 0) != (b % alignment == 0);
  }
};

/// The change of one dimension that most time went through, between each shape and its nearest.
std::optional<DimensionChange> main_dimension_change(const Groups& groups);

/// For the largest changes: "mm 8x16x32  1.20 ms -> 9.80 ms  690 -> 84.5 TFLOP/s".
std::vector<Evidence> evidence_of(const Groups& groups);
/// The longest kernel of each side; once, if they are the same.
std::vector<Evidence> kernels_evidence(const Group& group, const SideNames& names);

/// "mm, add and 3 more", by time.
std::string operations_text(const std::vector<const Line*>& lines);

}  // namespace laptime
