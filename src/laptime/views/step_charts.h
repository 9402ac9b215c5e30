// Charts that go step by step.
#pragma once

#include "laptime/job/job.h"
#include "laptime/pace/pace.h"
#include "laptime/report/chart.h"

namespace laptime {

/// Numbers a job's steps from 0, alike on all ranks, though their captures began at different ones.
class StepColumns {
 public:
  explicit StepColumns(const Job& job);

  [[nodiscard]] std::size_t of(const RankProfile& rank, std::size_t step) const;
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::vector<std::uint32_t> numbers_;  // the profiler's, in order, if all steps have one
  std::size_t size_ = 0;
};

/// A run's step times, as means over ranks.
struct StepSeries {
  std::string name;  ///< Empty if it is the only one.
  std::map<std::string_view, std::vector<PlotPoint>> by_use;
};

StepSeries step_series(std::string name, const Job& job);
StepSeries step_series(std::string name, const Pace& pace);

/// Of very many steps, it keeps the longest and the shortest of each stretch. `unit` is " per
/// step".
std::optional<Chart> step_chart(std::vector<StepSeries> runs, const std::string& unit);

/// Nothing unless collectives were matched across ranks.
std::optional<Chart> waiting_map(const Job& job);

}  // namespace laptime
