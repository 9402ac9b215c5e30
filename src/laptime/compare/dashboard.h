// The rows of `laptime bench` from several machines side by side, and what makes that unfair.
#pragma once

#include <memory>

#include "laptime/compare/comparison.h"
#include "laptime/compare/notes.h"
#include "laptime/model/bench/rows.h"

namespace laptime::bench {

class Machine {
 public:
  Machine(std::string own_name, std::shared_ptr<const BenchRun> own_run);

  /// Its row of the same workload and shape, if it has one.
  [[nodiscard]] const BenchRow* counterpart(const BenchRow& row) const;

  std::string name;
  std::shared_ptr<const BenchRun> run;

 private:
  std::map<std::array<std::string, 3>, const BenchRow*> rows_;  // by workload, path and shape
};

struct Dashboard {
  std::vector<Machine> machines;
  std::size_t baseline = 0;
  std::vector<RunDifference> comparability;
  std::map<const BenchRow*, Comparison> comparisons;  ///< Of rows with their counterparts.

  /// Returns null if the baseline has no such row, or either is not timed on devices of its own.
  [[nodiscard]] const Comparison* comparison_of(const BenchRow& row) const;
  /// Returns its latency over the baseline's.
  [[nodiscard]] std::optional<double> ratio(const BenchRow& row) const;
};

/// All of `rows` must be from `laptime bench`. A run that several files hold counts once.
Dashboard make_dashboard(const std::vector<Run>& rows, const CompareOptions& options);

/// Returns a dashboard's notes for rows that each stand for their machine.
std::vector<RunDifference> machine_differences(const std::vector<Run>& rows, std::size_t baseline);

/// The FFN's two paths at one point.
struct Overhead {
  const BenchRow* ordinary;
  const BenchRow* deterministic;

  /// Only if both were timed on devices of their own.
  [[nodiscard]] std::optional<double> ratio() const;
};

std::vector<Overhead> overheads_of(const BenchRun& run);

}  // namespace laptime::bench
