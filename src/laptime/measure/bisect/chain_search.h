// Finds where the time changes along a chain of configurations, such as commits, from noisy times.
// It runs nothing itself.
#pragma once

#include <span>

#include "laptime/measure/bisect/search.h"

namespace laptime {

/// A change between two places in a chain. Any places between them do not run.
struct ChainChange {
  std::size_t before = 0;
  std::size_t after = 0;
  double size = 0;  ///< The logarithm of the ratio of their times.
};

/// The ends of `chain` must run, and differ in time. Returns the changes that fresh runs have
/// confirmed, in order. A slowdown that a later gain took back is left out, with that gain.
std::vector<ChainChange> find_changes(TrialTimes& times, std::span<const Subset> chain,
                                      const SearchLimits& limits);

}  // namespace laptime
