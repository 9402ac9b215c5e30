// Traces, logs and run records as results.
#pragma once

#include "laptime/ingest/files.h"
#include "laptime/pace/pace.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/record/repeats.h"
#include "laptime/results/result.h"

namespace laptime {

/// `job` is the trace that the steps came from, if any. With `whole`, a capture without steps is
/// one.
Result result_of(const Pace& pace, const Job* job = nullptr, bool whole = false);

/// Those that the command wrote into its record, as means over the repeats that passed.
std::vector<Result> benchmark_results(const Repeats& repeats);

/// The mean latency in a serving benchmark's results, as the one step of each repeat. Of several
/// loads, it is their mean. Some repeat must have passed.
std::optional<Pace> latency_of(const Repeats& repeats);

/// The steps of a record, as the user's options say to read them; nothing if it has none.
using PaceOfRecord = std::function<std::optional<Pace>(const RunRecord&)>;

/// From the benchmark results that the command wrote into its record, or else from its steps, or
/// else from its wall time. It has every setting that the record holds.
std::vector<Result> results_of(const Repeats& repeats, const PaceOfRecord& pace_of,
                               Warnings& warnings);

}  // namespace laptime
