// The report of `laptime predict`.
#pragma once

#include "laptime/analysis/predict/prediction.h"
#include "laptime/commands/views/common.h"

namespace laptime {

/// The report is of the first prediction. With `ranks_layouts`, it also lists them all.
Report predict_report(const Job& job, const Estimate& now, std::span<const Prediction> predictions,
                      bool ranks_layouts, const ViewOptions& options);

}  // namespace laptime
