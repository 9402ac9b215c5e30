// Turns the workloads and the values that the user chose into the cases to measure.
#pragma once

#include "laptime/measure/bench/operation.h"
#include "laptime/model/bench/rows.h"

namespace laptime::bench {

/// An operation at one point, and the workloads that are timed side by side there.
struct BenchCase {
  const Operation* operation = nullptr;
  Point point;
  std::vector<Workload> workloads;

  /// Returns a row for each workload, with nothing measured.
  [[nodiscard]] std::vector<BenchRow> rows(RunStatus status = RunStatus::kPass,
                                           const std::string& notes = "") const;
};

/// Each of the `names` is a workload's, perhaps with its path; an operation's, for all of its
/// workloads; or "all". Throws for any other name, and for a list whose axis no operation has.
std::vector<BenchCase> plan_cases(const Registry& registry, const std::vector<std::string>& names,
                                  const Choices& choices);

/// Returns the distinct names, in the registry's order.
std::vector<std::string> workload_names(const Registry& registry);

}  // namespace laptime::bench
