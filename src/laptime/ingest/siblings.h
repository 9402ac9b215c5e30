// Recognises, by their names, the files that belong to one recording: the CSV files of a rocprofv3
// run, and copies of a trace in several formats.
#pragma once

#include "laptime/ingest/inputs.h"

namespace laptime {

/// Returns the prefix that the CSV files of one rocprofv3 run share: "out/908_" for
/// "out/908_kernel_trace.csv". Returns nothing for any other file.
std::optional<std::string> csv_set_of(std::string_view path);

/// Replaces the files of each CSV set with one input, named after its kernel trace. If the user
/// named one file of a set, the rest of the set is found in its folder.
void gather_csv_sets(std::vector<Input>& inputs);

/// A profiler may write one recording in several formats. Returns, for each of `paths`, whether
/// another path that is `usable` holds the same recording in a more detailed format.
std::vector<bool> find_superseded(const std::vector<std::string>& paths,
                                  const std::vector<bool>& usable);

}  // namespace laptime
