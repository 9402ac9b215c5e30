// Makes Runs of run records.
//
// A record may hold a benchmark's results, logs and traces, and always has a wall time. Its Run is
// timed by the best of these, and keeps the others as its alternatives.
#pragma once

#include "laptime/ingest/run_options.h"
#include "laptime/model/record/repeats.h"
#include "laptime/model/run.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {

/// The doubt of a run whose figures could be read, but not the trace beside them.
constexpr const char* kUnreadTrace = "unread-trace";

/// Returns one Run; or one for each result, if the command wrote several, as a sweep of loads does.
std::vector<Run> runs_of(const Repeats& repeats, const RunOptions& options, Warnings& warnings);

/// Returns one Run whatever the records hold. Throws if none of them passed.
Run one_run_of(const Repeats& repeats, const RunOptions& options);

/// Returns the steps in their logs, or else in their traces, or else their wall time. Records that
/// did not pass are read too, if there are no others.
StepStatistics statistics_of(const Repeats& repeats, const RunOptions& options);

}  // namespace laptime
