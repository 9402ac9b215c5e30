// Tells the kinds of a rank's steps from their work alone.
//
// Steps are alike if they call the same operators equally often. Their shapes may differ, and then
// give each a size. But a model that only runs forward is split where its sizes leave a wide gap,
// as between a prefill and a decode. Each graph is a kind of its own.
#pragma once

#include "laptime/analysis/kinds/step_work.h"

namespace laptime {

/// Fills in `steps.kinds`, `steps.kind_of` and `steps.sizes`.
void find_work_kinds(const TracedRank& rank, Steps& steps);

}  // namespace laptime
