// Chooses how a comparison is explained: by the ledgers of two traces, by what two logs show, or by
// two loads' requests.
#pragma once

#include "laptime/compare/comparison.h"
#include "laptime/explain/load_diff.h"

namespace laptime {

// Each returns nothing unless the runs have what it needs. The runs must outlive the result.

/// If the comparison is by logs or wall times, the lines and causes sum to its change too.
std::optional<Diff> explain_by_traces(const Run& a, const Run& b, const Comparison& comparison,
                                      const VerdictOptions& options);

std::optional<LogDiff> explain_by_logs(const Run& a, const Run& b, const Comparison& comparison,
                                       const VerdictOptions& options);

/// The lines and causes sum to the change in the mean latency.
std::optional<LoadDiff> explain_by_requests(const Run& a, const Run& b,
                                            const Comparison& comparison);

}  // namespace laptime
