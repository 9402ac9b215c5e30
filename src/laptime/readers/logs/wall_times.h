// Step times from the moments at which TensorBoard's scalars were written, where none is a time.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime::logs {

struct ScalarPoint {
  std::int64_t step = 0;
  double value = 0;
  double wall_time = 0;  ///< In seconds.
};

using ScalarsByTag = std::map<std::string, std::vector<ScalarPoint>, std::less<>>;

/// Adds the steps of the series that follows training most closely, or else says why none does.
void add_steps_by_wall_time(const ScalarsByTag& scalars, StepLog& log);

}  // namespace laptime::logs
