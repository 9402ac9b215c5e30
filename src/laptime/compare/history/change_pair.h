// Makes a diff of a change in a history: the runs after it against those before.
#pragma once

#include "laptime/compare/history/changes.h"
#include "laptime/compare/pair.h"

namespace laptime {

/// Reads the runs whole, and returns their mean under this name. It has the first one's facts.
Run mean_of_stored(const RunSeries& runs, const std::string& name);

/// The verdict is the history's, which had many more runs to go by. Throws if a run can no longer
/// be read.
RunPair pair_of(const HistoryChange& change, const CompareOptions& options);

}  // namespace laptime
