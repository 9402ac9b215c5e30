// The one check of comparability: what a reader must know before believing a ratio.
//
// It lists the facts in which runs differ or that they do not state, the doubts about each run, and
// what their verdicts weighed. model/fact_rules.h says how each fact is compared.
#pragma once

#include "laptime/compare/ranking.h"

namespace laptime {

/// Adds to `ranking.comparability`, and sorts it.
void add_comparability(Ranking& ranking);

}  // namespace laptime
