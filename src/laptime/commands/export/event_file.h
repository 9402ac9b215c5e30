// The records of a TensorBoard event file.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace laptime {

/// The first record. `wall_time` is in seconds since the epoch.
std::string event_file_header(double wall_time);

std::string scalars_event(double wall_time, std::int64_t step,
                          const std::map<std::string, double>& scalars);

}  // namespace laptime
