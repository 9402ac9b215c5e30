// Chooses the figure that runs are compared by.
#pragma once

#include "laptime/compare/options.h"

namespace laptime {

/// Returns --metric, or else the best figure that all of `runs` have, or else one that the baseline
/// has. The baseline is among them.
std::optional<Metric> choose_metric(const Run& baseline, const std::vector<const Run*>& runs,
                                    const CompareOptions& options);

/// Whether their times do not compare: replicas change throughput alone, and more users at once
/// trade time for it.
bool need_rates(const Run& baseline, const std::vector<const Run*>& runs);

/// Returns its own figure, or one worked out from its time. A server's time says nothing of its
/// throughput, unless it is known how many it serves at once.
std::optional<Figure> items_per_second(const Run& run);

bool all_have(const std::vector<const Run*>& runs, Metric metric);

}  // namespace laptime
