// What `laptime diff` answers: a ranking of two runs, seen as B against A.
#pragma once

#include "laptime/compare/gate.h"
#include "laptime/compare/ranking.h"

namespace laptime {

struct RunPair {
  Run a;
  Run b;
  Comparison comparison;
  std::vector<RunDifference> comparability;
  std::optional<Gate> gate;
  VerdictOptions options;
};

/// Calls the runs "A" and "B". With `fail_above`, it checks the gate too. Throws if the two cannot
/// be compared.
RunPair compare_pair(Run a, Run b, const CompareOptions& options,
                     std::optional<double> fail_above = {});

}  // namespace laptime
