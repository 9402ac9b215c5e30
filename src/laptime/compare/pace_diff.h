// One logged run against another. Logs show how much changed, but little of why.
#pragma once

#include "laptime/analysis/steps/statistics.h"
#include "laptime/compare/diff.h"

namespace laptime {

/// A stage of the step or, with no name, the rest of it.
struct StageLine {
  std::string stage;
  Nanos a{};
  Nanos b{};

  [[nodiscard]] Nanos delta() const { return b - a; }
};

/// It refers to both runs, which must outlive it.
struct PaceDiff {
  const StepStatistics& a;
  const StepStatistics& b;
  DiffOptions options;
  Judgement judgement;
  std::optional<double> work;    ///< On a device in a step, B's over A's. Nearly the same is 1.
  std::vector<StageLine> lines;  ///< Their changes sum to the judgement's.
  std::vector<Cause> causes;     ///< And so do these.
  std::vector<Difference> comparability;
  std::optional<Gate> gate;
  Warnings warnings;
};

/// The verdict alone.
Judgement judge(const StepStatistics& a, const StepStatistics& b, const VerdictOptions& options);

/// Throws if only one of them has step times.
PaceDiff diff(const StepStatistics& a, const StepStatistics& b, const DiffOptions& options = {});

}  // namespace laptime
