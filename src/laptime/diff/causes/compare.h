// How the two sides of a group differ, in figures and in words.
#pragma once

#include "laptime/diff/causes/case.h"
#include "laptime/roofline/roofline.h"

namespace laptime {

/// The work of each side, in a unit of their own: FLOPs, elements or calls, whichever is known.
std::pair<double, double> amounts_of_work(const Group& group);

/// The type that most of a side's time ran in; where no inputs were recorded, by kernels' names.
std::string main_dtype(const std::vector<const Line*>& lines);
bool types_differ(const Group& group);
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
std::vector<std::string> evidence_of(const Groups& groups);
/// "kernels nvjet_tst_128x256 -> sm80_xmma_gemm", or one name if they are the same.
std::string kernels_text(const Group& group);

/// "mm, add and 3 more", by time.
std::string operations_text(const std::vector<const Line*>& lines);

}  // namespace laptime
