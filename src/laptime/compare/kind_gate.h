// The part of the gate that looks at each kind of step, since a mean can hide a slower one.
#pragma once

#include "laptime/analysis/verdict/like_for_like.h"
#include "laptime/compare/gate.h"

namespace laptime {

void check_kinds(const KindComparison& kinds, Gate& gate);

}  // namespace laptime
