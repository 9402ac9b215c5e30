// Traces, logs and run records as results.
#pragma once

#include "laptime/analysis/steps/statistics.h"
#include "laptime/ingest/files.h"
#include "laptime/ingest/records.h"
#include "laptime/model/run.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {

/// `job` is the trace that the steps came from, if any. With `whole`, a capture without steps is
/// one.
Run result_of(const StepStatistics& stats, const Job* job = nullptr, bool whole = false);

/// Those that the command wrote into its record, as means over the repeats that passed.
std::vector<Run> benchmark_results(const Repeats& repeats);

/// The mean latency in a serving benchmark's results, as the one step of each repeat. Of several
/// loads, it is their mean. Some repeat must have passed.
std::optional<StepStatistics> latency_of(const Repeats& repeats);

/// The steps of a record, as the user's options say to read them; nothing if it has none.
using PaceOfRecord = std::function<std::optional<StepStatistics>(const RunRecord&)>;

/// From the benchmark results that the command wrote into its record, or else from its steps, or
/// else from its wall time. It has every setting that the record holds.
std::vector<Run> results_of(const Repeats& repeats, const PaceOfRecord& pace_of,
                            Warnings& warnings);

}  // namespace laptime
