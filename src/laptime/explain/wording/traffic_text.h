// Puts a job's collectives into words, for both causes and findings.
#pragma once

#include "laptime/explain/explanation.h"
#include "laptime/explain/features/traffic.h"

namespace laptime {

/// Names the ranks whose traces are missing or left out: "rank 2". It is empty if there are none.
std::string untraced_label(const Job& job);

/// Returns "8 x 1 MiB in groups of 4".
std::string volume_text(const OperationTraffic& traffic);
/// Returns what to call the job's waiting that no straggler causes.
std::string waiting_without_straggler_text(const Job& job);
/// Describes these lines of collectives, of which there must be one. The caller sets the time and
/// the place.
Explanation describe_communication(const Job& job, std::span<const Line> lines);
/// Returns what to try against exposed time in `operation`.
std::string communication_advice(const Job& job, const std::string& operation);

}  // namespace laptime
