// Applies a change of layout, size or device to a job's collectives: those that it has take other
// times, and a new axis brings new ones.
#pragma once

#include "laptime/analysis/predict/changes.h"
#include "laptime/analysis/predict/draft.h"

namespace laptime {

/// For a job whose layout is not known: leaves its collectives as they are, but in doubt.
void keep_collectives(Draft& draft);

/// Call it once the draft's compute has had all its changes.
void change_collectives(Draft& draft, const Layout& traced, const Layout& layout,
                        const Changes& changes);

}  // namespace laptime
