// What each run gives for a device, a dollar and a joule, and which runs nothing beats.
#pragma once

#include "laptime/compare/ranking.h"

namespace laptime {

/// Gives each entry its price: by its device, or by its name if that is unknown. Of several prices
/// that fit, the one with the longest name counts.
void set_prices(Ranking& ranking);

/// Sets the group's unit, and its members' rates, efficiency and places on the Pareto front.
void add_yields(Ranking& ranking, RunGroup& group);

}  // namespace laptime
