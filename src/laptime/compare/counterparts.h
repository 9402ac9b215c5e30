// Pairs each of one run's results with the like result of another, as the levels of two loads.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// It refers to the two lists of results, which must outlive it.
struct Counterparts {
  const Run* a = nullptr;
  const Run* b = nullptr;  ///< Null if there is none.
  std::string place;       ///< Which of several it is, as " at concurrency=8"; or nothing.
};

/// Returns a pair for each of `a` that passed.
std::vector<Counterparts> find_counterparts(const std::vector<Run>& a, const std::vector<Run>& b);

/// Returns a fact of `a` that says how much was asked of it and that `b` does not share, as
/// "concurrency 8".
std::optional<std::string> other_demand(const Run& a, const Run& b);

}  // namespace laptime
