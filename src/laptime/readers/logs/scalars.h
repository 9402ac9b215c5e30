// The scalars in a TensorBoard event file.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "laptime/base/io/source.h"
#include "laptime/base/warning.h"

namespace laptime::logs {

struct ScalarPoint {
  std::int64_t step = 0;
  double value = 0;
  double wall_time = 0;  ///< When it was written, in seconds.
};

/// No series is empty. Its points are in the order of the file.
using ScalarsByTag = std::map<std::string, std::vector<ScalarPoint>, std::less<>>;

/// Damaged events are left out, with a warning.
ScalarsByTag read_scalars(Source& source, Warnings& warnings);

}  // namespace laptime::logs
