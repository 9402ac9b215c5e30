// A run record's facts: its command's options, its variables, its machine, and what the user said.
#pragma once

#include "laptime/model/run.h"

namespace laptime {

/// They are added to what the run's own result, log or trace says.
void add_record_facts(const RunRecord& record, Run& run);

}  // namespace laptime
