// Works out step times from the moments at which TensorBoard's scalars were written, for a file in
// which no scalar is a time. The file does not say what its step axis counts, so that is judged
// from its tags and from the distance between its points.
#pragma once

#include "laptime/model/steps/log.h"
#include "laptime/readers/logs/scalars.h"

namespace laptime::logs {

/// Adds the steps of the series that follows training most closely, or else says why none does.
void add_steps_by_wall_time(const ScalarsByTag& scalars, StepLog& log);

}  // namespace laptime::logs
