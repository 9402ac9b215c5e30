// Chooses one log where a run left its steps in several formats.
#pragma once

#include "laptime/model/steps/log.h"

namespace laptime {

/// Keeps only the most detailed log of each run. Each of `logs` is one file, is named by its path,
/// and has steps.
void drop_superseded_logs(std::vector<StepLog>& logs);

}  // namespace laptime
