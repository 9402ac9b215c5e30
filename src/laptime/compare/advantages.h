// What the warnings of two serving loads mean for a verdict and a gate.
#pragma once

#include "laptime/compare/gate.h"
#include "laptime/compare/options.h"

namespace laptime {

/// Why one side's figures may look better beside the other's than its server is.
struct Advantage {
  bool of_b = false;
  Difference difference;
};

std::vector<Advantage> advantages_between(const Run& a, const Run& b,
                                          const CompareOptions& options);

/// An advantage of B's fails the gate. A doubt that favours neither side is a caveat. `place` says
/// which of several loads these are, as " at concurrency=8".
void check_doubts(const Run& a, const Run& b, const std::string& place, Gate& gate);

}  // namespace laptime
