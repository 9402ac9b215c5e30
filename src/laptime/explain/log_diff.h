// Why one logged run differs from another. Logs show how much changed, but little of why.
#pragma once

#include "laptime/explain/diff.h"

namespace laptime {

/// A stage of the step or, with no name, the rest of it.
struct StageLine {
  std::string stage;
  Nanos a{};
  Nanos b{};

  [[nodiscard]] Nanos delta() const { return b - a; }
};

/// It refers to both runs' steps, which must outlive it.
struct LogDiff {
  const StepStatistics& a;
  const StepStatistics& b;
  DiffOptions options;
  Judgement judgement;
  std::vector<StageLine> lines;  ///< Their changes sum to that of the mean step.
  std::vector<Cause> causes;     ///< And so do these.
  Warnings warnings;
};

/// Explains `judgement`. `work` is what a device of B does in a step, over what one of A does.
LogDiff diff(const StepStatistics& a, const StepStatistics& b, const Judgement& judgement,
             double work, const DiffOptions& options);

}  // namespace laptime
