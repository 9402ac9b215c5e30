// Sorts the runs of a history into a series for each workload and machine.
#pragma once

#include "laptime/ingest/store.h"

namespace laptime {

/// Runs in the order of the history.
using RunSeries = std::vector<const StoredRun*>;

/// Each of `runs` must have a figure.
std::vector<RunSeries> split_into_series(const RunSeries& runs);

/// Returns for each series what tells it from the others; an empty text if it is the only one.
std::vector<std::string> name_series(const std::vector<RunSeries>& all);

/// Returns the names of the facts in which the work of two runs differs.
std::vector<std::string> workload_differences(const Run& a, const Run& b);

/// Returns those of `all` that `run` is most like, among those of its workload.
std::vector<std::size_t> series_like(const StoredRun& run, const std::vector<RunSeries>& all);

}  // namespace laptime
