// Several logged runs side by side, each against one baseline.
#pragma once

#include "laptime/compare/compare.h"
#include "laptime/compare/pace_diff.h"

namespace laptime {

/// As `Standing`, but a log may not say how many devices ran.
struct PaceStanding {
  const StepStatistics& stats;
  std::string name;
  std::optional<double> speedup;
  std::optional<double> work;  ///< In a step, over all devices.
  std::optional<double> efficiency;
  std::optional<PaceDiff> diff;
};

/// It refers to the runs, which must outlive it.
struct PaceComparison {
  std::vector<PaceStanding> rows;
  std::size_t baseline = 0;
  std::vector<RunDifference> comparability;
  Warnings warnings;
};

PaceComparison compare_paces(std::span<const StepStatistics> all_stats,
                             const std::optional<std::string>& baseline,
                             const VerdictOptions& options = {});

}  // namespace laptime
