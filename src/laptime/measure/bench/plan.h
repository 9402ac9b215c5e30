// From what was asked to the cases to measure.
#pragma once

#include "laptime/model/bench/rows.h"

namespace laptime::bench {

/// An operation at one point, and the workloads that are timed side by side there.
struct Case {
  const Operation* operation = nullptr;
  Point point;
  std::vector<Workload> workloads;

  /// One for each workload, with nothing measured.
  [[nodiscard]] std::vector<BenchRow> rows(RunStatus status = RunStatus::kPass,
                                           const std::string& notes = "") const;
};

/// A name is a workload's, perhaps with its path; an operation's, for all of its workloads; or
/// "all". Throws for any other, and for a list whose axis no operation has.
std::vector<Case> plan_cases(const Registry& registry, const std::vector<std::string>& names,
                             const Choices& choices);

/// The distinct names, in order.
std::vector<std::string> workload_names(const Registry& registry);

}  // namespace laptime::bench
