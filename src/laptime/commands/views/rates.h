// Costs and rooflines in reports.
#pragma once

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/commands/views/common.h"

namespace laptime {

/// A line's cost for each call, its rates, and its share of peak.
Object rates_data(const Line& line, const Roofline& roofline);
/// "68% compute"; marked if it is above peak.
Value peak_cell(const Line& line, const Roofline& roofline);

/// Its bus bandwidth, over the best that `laptime bench` measured for that collective.
std::optional<double> link_share(const Traffic& traffic, const Roofline& roofline);

Object step_roofline_data(const Job& job, const Roofline& roofline);
/// A sentence on the step's FLOPs and MFU; or nothing.
std::optional<std::string> step_roofline_text(const Job& job, const Roofline& roofline);

/// Each operator and shape whose cost is known, beneath the device's ceilings if those are.
std::optional<Chart> roofline_chart(const Job& job, const Roofline& roofline);

}  // namespace laptime
