// What two run records add to a gate: their logs, repeats that failed, and benchmarks' results.
#pragma once

#include <vector>

#include "laptime/compare/gate.h"
#include "laptime/compare/pace_diff.h"
#include "laptime/ingest/records.h"
#include "laptime/model/run.h"

namespace laptime {

/// A trace holds a few steps, and the log beside it all of them. Both must pass the gate, and where
/// they give different answers, the verdict is unsure.
void check_against_logs(const PaceDiff& logged, Diff& traced);

/// Where one side's load was the easier, as with a warm cache, the verdict is unsure unless that
/// side is the slower all the same.
void weigh_advantages(const Repeats& a, const Repeats& b, Judgement& judgement,
                      std::vector<Difference>& comparability);

/// A side that is no record is null.
void check_records(const Repeats* a, const Repeats* b, Gate& gate);

/// Each of A's results must be in B too, and be no worse there.
void check_results(const std::vector<Run>& a, const std::vector<Run>& b, Gate& gate);

}  // namespace laptime
