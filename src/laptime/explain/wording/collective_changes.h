// Says how two runs' collectives differ, and why the main one changed.
#pragma once

#include "laptime/explain/features/diff_features.h"

namespace laptime {

/// Gives the summary, evidence and advice for `time` of the change in `comm`, which must have
/// lines.
Explanation describe_collective_changes(const DiffFeatures& diff, const LineGroup& comm, Nanos time,
                                        const SideNames& names);

}  // namespace laptime
