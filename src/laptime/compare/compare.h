// Several runs side by side, each against one baseline.
#pragma once

#include "laptime/compare/diff.h"

namespace laptime {

/// Ratios are to the baseline, and unknown where a run has no steps that can be trusted.
struct Standing {
  const Job& job;
  std::string name;  ///< The job's, without the folders that all share.
  std::size_t devices = 0;
  std::optional<double> speedup;
  /// Matrix FLOPs in a step, over all devices. It is 1 if they are nearly the baseline's.
  std::optional<double> work;
  /// Work per device and second; where work is unknown, steps per device and second.
  std::optional<double> efficiency;
  std::optional<Diff> diff;  ///< From the baseline to this run.

  [[nodiscard]] double device_seconds() const {
    return to_double(job.ledger.step) / 1e9 * static_cast<double>(devices);
  }
};

/// A way in which one run and the baseline were not set up alike.
struct RunDifference : Difference {
  std::string run;
};

/// It refers to the jobs, which must outlive it.
struct Comparison {
  std::vector<Standing> rows;  ///< In the order of the jobs.
  std::size_t baseline = 0;
  std::vector<RunDifference> comparability;
  Warnings warnings;
};

/// The baseline is the first job, unless one is named. Throws if there is no such job.
Comparison compare_jobs(std::span<const Job> jobs, const std::optional<std::string>& baseline,
                        const VerdictOptions& options = {});

}  // namespace laptime
