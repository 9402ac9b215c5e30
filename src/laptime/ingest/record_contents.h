// The steps and traces in records, and several repeats as one run.
#pragma once

#include <span>

#include "laptime/analysis/steps/statistics.h"
#include "laptime/ingest/files.h"
#include "laptime/ingest/records.h"
#include "laptime/model/record/record.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {

/// Lists a record's files but laptime's own, which repeat the command and so may hold what looks
/// like a step.
Listing written_by_command(const RunRecord& record);

bool has_traces(const RunRecord& record);

/// Throws if the command never ran.
StepLog wall_time_log(const RunRecord& record);

Job traced_job(const RunRecord& record, const TraceOptions& options,
               const Selection& selection = {});
/// The mean of those that passed. Throws unless they are traced.
Job traced_job(const Repeats& repeats, const TraceOptions& options, const Selection& selection);

/// Returns StepProfiler's log, or else the steps in the command's output, the server's, or any
/// other log in the record. Warns of logs that it cannot choose between.
std::optional<StepLog> logged_steps(const RunRecord& record, LogOptions options,
                                    Warnings& warnings);

/// Returns those, or else the steps of its traces.
std::optional<StepLog> steps_in(const RunRecord& record, const LogOptions& logs,
                                const TraceOptions& traces, Warnings& warnings);

/// Returns the repeat that is nearest their mean, with the mean's times, and each repeat's as a
/// sample.
Job mean_of_repeats(std::vector<Job> repeats);
StepStatistics mean_of_repeats(std::vector<StepStatistics> repeats);

}  // namespace laptime
