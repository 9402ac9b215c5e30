// What the deterministic FFN costs, and whether its bits agree.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/dashboard.h"

namespace laptime {

List overheads_data(const bench::Dashboard& dashboard);
std::optional<Chart> overhead_ratios_chart(const bench::Dashboard& dashboard);
/// For each machine: its exactness, and its cost on one device and across ranks.
std::vector<std::string> overhead_sentences(const bench::Dashboard& dashboard);
/// One device is kept apart from the layouts of several, and out of the figure.
void add_overheads(const bench::Dashboard& dashboard, const ViewOptions& options, Report& report);

}  // namespace laptime
