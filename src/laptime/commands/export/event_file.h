// Writes the records of a TensorBoard event file, for Python's StepProfiler.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace laptime {

/// Returns the file's first record. `wall_time` is in seconds since the epoch.
std::string event_file_header(double wall_time);

/// Returns the record of one step's scalars, which are given by tag.
std::string scalars_event(double wall_time, std::int64_t step,
                          const std::map<std::string, double>& scalars);

}  // namespace laptime
