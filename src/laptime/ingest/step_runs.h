// Makes a Run of a log, or of a traced job.
#pragma once

#include "laptime/ingest/run_options.h"
#include "laptime/model/run.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {

StepStatistics statistics_of(StepLog log, const RunOptions& options);

Run run_of(StepLog log, const RunOptions& options);
Run run_of(Job job, const RunOptions& options);

/// False for a trace that is damaged or has no steps. It then has no time.
bool has_whole_steps(const Run& run);

/// Adds what only a trace tells: its precision, and how it was captured.
void add_trace_facts(const Job& job, Facts& facts);

}  // namespace laptime
