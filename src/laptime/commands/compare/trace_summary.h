// The sentences that open a comparison.
#pragma once

#include "laptime/commands/compare/traced_runs.h"
#include "laptime/report/report.h"

namespace laptime {

/// Which run is fastest, as far as the noise lets that be said.
Paragraph traced_headline(const TracedRanking& traced);

/// Whether more devices paid, which run is cheapest, what bounds them, and what is not fair.
Paragraph traced_conclusions(const TracedRanking& traced);

}  // namespace laptime
