// Explains a diff of runs that have several kinds of step. The detectors look at one step of each
// family, at A's sizes, and their causes are weighted by A's mix. The rest of the change is
// `step-mix`.
#pragma once

#include "laptime/explain/diff.h"

namespace laptime {

/// Fills in the lines and the named causes of a diff whose judgement has kinds.
void explain_by_kind(Diff& diff);

}  // namespace laptime
