// Applies a change of layout, size or device to a job's collectives: those that it has take other
// times, and a new axis brings new ones.
#pragma once

#include "laptime/analysis/predict/changes.h"
#include "laptime/analysis/predict/draft.h"

namespace laptime {

/// Returns why the model cannot be divided so, if it cannot. `batch` is a factor on the job's.
std::optional<std::string> why_not_laid_out(const ModelSizes& sizes, const Layout& traced,
                                            const Layout& layout, double batch);

/// Divides the draft's compute as `layout` does, with the job's batch multiplied by `batch`.
void divide_compute(Draft& draft, const Layout& traced, const Layout& layout, double batch);

/// For a job whose layout is not known: leaves its collectives as they are, but in doubt.
void keep_collectives(Draft& draft);

/// Call it once the draft's compute has had all its changes.
void change_collectives(Draft& draft, const Layout& traced, const Layout& layout,
                        const Changes& changes);

}  // namespace laptime
