// Jobs as the commands that compare them see them.
#pragma once

#include "laptime/compare/pair.h"
#include "laptime/ingest/runs.h"
#include "laptime/ingest/step_runs.h"

namespace laptime::test {

inline RunPair pair_of(const Job& a, const Job& b, std::optional<double> fail_above = {}) {
  return compare_pair(run_of(a, {}), run_of(b, {}), {}, fail_above);
}

inline RunSet set_of(std::span<const Job> jobs, bool whole = false) {
  RunSet set;
  for (const Job& job : jobs) set.runs.push_back(run_of(job, {.whole = whole}));
  return set;
}

}  // namespace laptime::test
