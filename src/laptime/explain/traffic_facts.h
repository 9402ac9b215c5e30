// A job's traffic in words, for both causes and findings.
#pragma once

#include "laptime/explain/explanation.h"
#include "laptime/model/job.h"

namespace laptime {

/// "rank 2", for those of the job's ranks whose traces are missing or left out; or nothing.
std::string untraced_label(const Job& job);

/// The traffic of one operation, over all sizes and groups.
struct OperationTraffic {
  Traffic main;  ///< At the size that takes longest.
  double calls = 0;
  bool one_size = true;
  Nanos busy{};
  Nanos under_compute{};
  std::optional<Nanos> transfer;
  std::optional<Nanos> wait;
};

/// Its amounts are per step, as a mean over all the job's devices. Absent if it does not run.
std::optional<OperationTraffic> traffic_of(const Job& job, const std::string& operation);

/// "8 x 1 MiB in groups of 4"
std::string volume_text(const OperationTraffic& traffic);
/// What to call waiting that no straggler causes.
std::string even_waiting_text(const Job& job);
/// All but the time and place, for these lines of comm. There must be one.
Explanation describe_communication(const Job& job, std::span<const Line> lines);
/// What to try against exposed time in `operation`.
std::string communication_advice(const Job& job, const std::string& operation);

}  // namespace laptime
