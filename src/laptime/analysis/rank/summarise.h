// Turns one rank's Trace into its part of a Profile.
#pragma once

#include "laptime/model/profile/profile.h"
#include "laptime/model/trace/kernel_table.h"

namespace laptime {

/// Leaves `rank` and `source` for the caller to fill. Adds what is suspect to `warnings`.
RankProfile summarise(const Trace& trace, const KernelTable& kernels, const StepOptions& options,
                      Warnings& warnings);

}  // namespace laptime
