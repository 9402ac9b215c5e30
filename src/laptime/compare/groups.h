// Which runs are of like work.
#pragma once

#include "laptime/compare/ranking.h"

namespace laptime {

/// Makes the groups, chooses their baselines, and says what tells runs and groups apart.
void group_entries(Ranking& ranking);

/// Whether two runs are known to differ in a fact that both have.
bool differ_in(const std::string& name, const Run& a, const Run& b);

/// Whether neither is known to have had another concurrency or rate of arrivals.
bool have_same_load(const Run& a, const Run& b);

}  // namespace laptime
