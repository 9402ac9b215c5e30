// Runs a sweep as Slurm job arrays. Each task is one run, which laptime itself makes on the node.
#pragma once

#include "laptime/measure/sweep/sweep.h"

namespace laptime {

/// The folder, within the sweep's, for the jobs' scripts and their own output.
constexpr const char* kSlurmFolder = "/.slurm";

/// Submits the unfinished runs as job arrays, one for each number of devices, and waits for them.
/// Jobs that an earlier call left in the queue are waited for, and not submitted again.
void run_on_slurm(const Sweep& sweep, bool retry, const ProgressCallback& on_progress);

}  // namespace laptime
