// What the warnings of two loads mean for a verdict and a gate.
#pragma once

#include "laptime/compare/gate.h"
#include "laptime/model/run.h"

namespace laptime {

/// Why one side's figures may look better beside the other's than its server is.
struct Advantage {
  bool of_b;
  Difference difference;
};

/// `place` says which of several loads these are, as " at concurrency=8".
std::vector<Advantage> advantages_in(const Run& a, const Run& b, const std::string& place);

/// An advantage of B's fails the gate. A doubt that favours neither side is a caveat.
void check_doubts(const Run& a, const Run& b, const std::string& place, Gate& gate);

}  // namespace laptime
