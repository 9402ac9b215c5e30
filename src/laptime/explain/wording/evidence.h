// Writes a cause's rows of evidence from the groups of lines that it claims.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/explain/explanation.h"
#include "laptime/explain/features/group.h"

namespace laptime {

/// Returns a row for each of the shapes that changed most:
/// "mm 8x16x32  1.20 ms -> 9.80 ms  690 -> 84.5 TFLOP/s".
std::vector<Evidence> evidence_of(const std::vector<const LineGroup*>& groups);
/// Names the longest kernel of each side, or names it once if it is the same.
std::vector<Evidence> kernels_evidence(const LineGroup& group, const SideNames& names);

/// Lists the lines' operations, the longest first: "mm, add and 3 more".
std::string operations_text(const std::vector<const Line*>& lines);

/// Lists the operations that one run spends more in than the other, by how much more.
std::string grown_operations_text(const LineGroup& group, bool in_b);
/// Names the group's work as exactly as is known: with its shapes, by its operator, or by category.
std::string work_name(const Group& group);

}  // namespace laptime
