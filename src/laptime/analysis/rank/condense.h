// Reduces a rank's dependencies to a Graph that is small enough to store in a profile.
#pragma once

#include "laptime/analysis/rank/dependencies.h"

namespace laptime {

/// The longest paths between collectives and step boundaries are kept exactly. The rank must have
/// device work.
Graph condensed_graph(const TracedRank& rank, const PagedTable<Point>& points);

}  // namespace laptime
