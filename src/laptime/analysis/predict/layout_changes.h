// Divides a job's compute among devices anew, for another layout or another batch.
#pragma once

#include "laptime/analysis/predict/changes.h"
#include "laptime/analysis/predict/draft.h"

namespace laptime {

/// Returns why the model cannot be divided so, if it cannot. `batch` is a factor on the job's.
std::optional<std::string> why_not_laid_out(const ModelSizes& sizes, const Layout& traced,
                                            const Layout& layout, double batch);

/// Divides the draft's compute as `layout` does, with the job's batch multiplied by `batch`.
void divide_compute(Draft& draft, const Layout& traced, const Layout& layout, double batch);

}  // namespace laptime
