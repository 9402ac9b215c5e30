// Puts a change in the amount of work into words.
#pragma once

#include "laptime/explain/causes.h"

namespace laptime {

/// Measures the whole step if its FLOPs are known and account for the change, or else these groups.
WorkChange measure_work_change(const DiffFeatures& diff, const Groups& groups);

std::string workload_summary(const DiffFeatures& diff, const Groups& groups, const WorkChange& work,
                             const SideNames& names);
Evidence workload_evidence(const Groups& groups, const WorkChange& work);

}  // namespace laptime
