// The sentences that open a comparison.
#pragma once

#include "laptime/compare/compare.h"
#include "laptime/report/report.h"

namespace laptime {

/// Which run is fastest, as far as the noise lets that be said.
Paragraph compare_headline(const Comparison& comparison);

/// Whether more devices paid, which run is cheapest, what bounds them, and what is not fair.
Paragraph compare_conclusions(const Comparison& comparison);

}  // namespace laptime
