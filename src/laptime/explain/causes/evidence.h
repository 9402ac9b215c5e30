// Writes a cause's rows of evidence from the groups of lines that it claims.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/explain/causes/line_group.h"
#include "laptime/explain/explanation.h"

namespace laptime {

/// Returns a row for each of the shapes that changed most:
/// "mm 8x16x32  1.20 ms -> 9.80 ms  690 -> 84.5 TFLOP/s".
std::vector<Evidence> evidence_of(const LineGroups& groups);
/// Names the longest kernel of each side, or names it once if it is the same.
std::vector<Evidence> kernels_evidence(const LineGroup& group, const SideNames& names);

/// Lists the lines' operations, the longest first: "mm, add and 3 more".
std::string operations_text(const std::vector<const Line*>& lines);

/// How often per step each run makes a call that idle time is charged to, such as `aten::item`.
struct CallChange {
  std::string name;
  double a = 0;
  double b = 0;
};

/// Returns the calls in a group of idle lines whose number changed, the largest change first.
std::vector<CallChange> call_changes(const LineGroup& idle);
/// Returns a row for each: "aten::item  0 -> 150 calls per step".
std::vector<Evidence> calls_evidence(const std::vector<CallChange>& changes);

}  // namespace laptime
