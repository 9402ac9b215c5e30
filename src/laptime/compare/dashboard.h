// Several machines' runs side by side, and what makes that unfair.
#pragma once

#include "laptime/compare/compare.h"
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

  /// Its latency over the baseline's. Rows of ranks that share a device have none.
  [[nodiscard]] std::optional<double> ratio(const BenchRow& row) const;
};

/// Each machine is named by its file as yet. A run that several files hold counts once.
Dashboard make_dashboard(std::vector<Machine> found, const std::optional<std::string>& baseline);

/// The FFN's two paths at one point.
struct Overhead {
  const BenchRow* ordinary;
  const BenchRow* deterministic;

  /// Only if both were timed on devices of their own.
  [[nodiscard]] std::optional<double> ratio() const;
};

std::vector<Overhead> overheads_of(const BenchRun& run);

}  // namespace laptime::bench
