// Rewrites the lines of two runs' groups so that the same work has the same key in both.
//
// A dimension that follows a step's size becomes kFreeDimension. And if only one run knows the
// operators in its graphs, those lines go back to being their kernels. Shared lines are aligned
// as shared_lines.h describes.
#pragma once

#include "laptime/analysis/verdict/like_for_like.h"

namespace laptime {

/// Returns a ledger for each group of A, and of B. A key may then occur twice in one ledger.
std::array<std::vector<Ledger>, 2> aligned_ledgers(const KindComparison& kinds, const Job& a,
                                                   const Job& b);

}  // namespace laptime
