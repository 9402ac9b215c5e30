// Files that belong together, which only their names can tell.
#pragma once

#include "laptime/ingest/inputs.h"

namespace laptime {

/// What the CSV files of one rocprofv3 run share: "out/908_" for "out/908_kernel_trace.csv".
std::optional<std::string> csv_set_of(std::string_view path);

/// Makes one input of each CSV set, under the name of its kernels. A file that the user named
/// takes in the rest of its set from its folder.
void gather_csv_sets(std::vector<Input>& inputs);

/// A profiler may write one recording in several formats. This tells, for each of `paths`, whether
/// another that is `usable` holds the same recording and says more of it.
std::vector<bool> find_superseded(const std::vector<std::string>& paths,
                                  const std::vector<bool>& usable);

}  // namespace laptime
