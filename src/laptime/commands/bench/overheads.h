// The part of a report that says what the deterministic FFN costs, and whether its bits agree.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/dashboard.h"

namespace laptime {

List overheads_data(const bench::Dashboard& dashboard);
std::optional<Chart> overhead_ratios_chart(const bench::Dashboard& dashboard);
/// Returns a line for each machine: its exactness, and its cost on one device and across ranks.
std::vector<std::string> overhead_sentences(const bench::Dashboard& dashboard);
/// Adds a table for one device and one for the layouts of several. Only the second has a figure.
void add_overheads(const bench::Dashboard& dashboard, const ViewOptions& options, Report& report);

}  // namespace laptime
