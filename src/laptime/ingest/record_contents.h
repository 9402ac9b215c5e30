// Reads the steps and the traces in a record, and averages several repeats into one run.
#pragma once

#include <span>

#include "laptime/analysis/steps/statistics.h"
#include "laptime/ingest/files.h"
#include "laptime/ingest/records.h"
#include "laptime/model/record/record.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {

/// Lists a record's files, except laptime's own. Those repeat the command, and so may hold what
/// looks like a step.
Listing written_by_command(const RunRecord& record);

bool has_traces(const RunRecord& record);

/// Returns a log whose one step is the command's wall time. Throws if the command never ran.
StepLog wall_time_log(const RunRecord& record);

Job traced_job(const RunRecord& record, const TraceOptions& options,
               const Selection& selection = {});

/// Returns the mean of the repeats that passed. Throws if one of them has no trace.
Job traced_job(const Repeats& repeats, const TraceOptions& options, const Selection& selection);

/// Returns StepProfiler's log or the hook's, or else the steps in the command's output, the
/// server's, or any other log in the record. Warns of logs that it cannot choose between.
std::optional<StepLog> logged_steps(const RunRecord& record, LogOptions options,
                                    Warnings& warnings);

/// Returns the steps that the record's pattern matches, or without one, the log in its profile.
std::optional<StepLog> marked_steps(const RunRecord& record);

/// Returns the logged steps, or else the steps of the record's traces.
std::optional<StepLog> steps_in(const RunRecord& record, const LogOptions& logs,
                                const TraceOptions& traces, Warnings& warnings);

/// Returns the repeat that is nearest their mean, with the mean's times, and each repeat's as a
/// sample.
Job mean_of_repeats(std::vector<Job> repeats);
StepStatistics mean_of_repeats(std::vector<StepStatistics> repeats);

}  // namespace laptime
