// A ranking, for programs.
#pragma once

#include "laptime/base/value.h"
#include "laptime/compare/ranking.h"

namespace laptime {

Object ranking_data(const Ranking& ranking);

}  // namespace laptime
