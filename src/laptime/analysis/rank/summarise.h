// Turns one rank's Trace into its part of a Profile.
#pragma once

#include "laptime/analysis/graphs/captured_graph.h"
#include "laptime/model/profile/profile.h"
#include "laptime/model/trace/kernel_table.h"

namespace laptime {

/// Leaves `rank` and `source` for the caller to fill. Adds what is suspect to `warnings`.
/// `captures` are other traces' graphs, which this one may replay.
RankProfile summarise(Trace trace, const KernelTable& kernels, const StepOptions& options,
                      Warnings& warnings, std::span<const CapturedGraph> captures = {});

}  // namespace laptime
