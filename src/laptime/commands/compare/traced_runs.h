// A ranking whose runs are all traces, with the causes of their differences.
#pragma once

#include "laptime/compare/ranking.h"
#include "laptime/explain/diff.h"

namespace laptime {

struct TracedEntry {
  const RankedRun& ranked;
  const Job& job;
  std::string name;
  std::size_t devices = 0;
  std::optional<double> work;  ///< In a step, over that of the run that it is set against.
  std::optional<Diff> diff;    ///< From that run to this one.

  [[nodiscard]] double device_seconds() const {
    return to_double(job.ledger.step) / 1e9 * static_cast<double>(devices);
  }
};

/// It refers to the ranking, which must outlive it.
struct TracedRanking {
  explicit TracedRanking(const Ranking& of_traces);

  const Ranking& ranking;
  std::vector<TracedEntry> rows;
};

}  // namespace laptime
