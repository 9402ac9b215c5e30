// Decides which runs in one file are repeats of one another, and merges those.
//
// A mean of different runs is a figure that nothing measured, whereas repeats that stay apart only
// lack an interval. So runs are separate unless all the evidence says that they are repeats.
#pragma once

#include "laptime/readers/results/run_names.h"

namespace laptime {

/// Runs are repeats only if they show the same work and load, nothing new is written between them,
/// and their figures are close. The others get names.
std::vector<Run> tell_runs_apart(std::vector<PastedRun> runs);

/// Does the same for the results that were appended to one file of JSON.
std::vector<Run> tell_entries_apart(std::vector<Run> entries, bool keeps_repeats);

}  // namespace laptime
