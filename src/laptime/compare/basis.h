// Chooses what runs are timed by, so that like is compared with like.
//
// A record can be timed by its benchmark's result, its log, its trace or its wall time. Each run
// comes timed by the best that it has, and another may not have that.
#pragma once

#include "laptime/compare/notes.h"
#include "laptime/model/run.h"

namespace laptime {

/// Replaces runs by their alternatives where that is needed. Returns a note on each choice that a
/// reader would not expect.
std::vector<RunDifference> choose_basis(std::vector<Run>& runs, double threshold,
                                        Warnings& warnings);

/// Whether the hook paused the run to trace it. A benchmark's own figures then include that pause.
bool was_paused(const Run& run);

/// Returns the run as timed by its log, or else by its trace; null if it has neither.
const Run* timed_by_steps(const Run& run);

/// A progress bar, TensorBoard's wall times or a mean over a whole run may time only some of what a
/// record ran. This tells whether either record has such steps, and B's wall time is over A's by
/// more than `limit`, a fraction, while its steps are not.
bool steps_hide_slowdown(const Run& a, const Run& b, double limit);

}  // namespace laptime
