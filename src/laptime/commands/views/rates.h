// Costs and rooflines in reports.
#pragma once

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/commands/views/common.h"

namespace laptime {

/// Returns a line's cost for each call, its rates, and its share of peak.
Object rates_data(const Line& line, const Roofline& roofline);
/// Returns "68% compute" or "110% over peak". It is null if the peak is unknown.
Value peak_cell(const Line& line, const Roofline& roofline);

Object step_roofline_data(const Job& job, const Roofline& roofline);
/// Returns a sentence on the step's FLOPs and MFU, if its FLOPs are known.
std::optional<std::string> step_roofline_text(const Job& job, const Roofline& roofline);

/// Plots each operator and shape whose cost is known, beneath the device's ceilings if those are.
std::optional<Chart> roofline_chart(const Job& job, const Roofline& roofline);

}  // namespace laptime
