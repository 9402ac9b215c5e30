// A job's kinds of step, over all its ranks.
#pragma once

#include "laptime/model/job.h"

namespace laptime {

/// The job must have its ledger and its samples.
StepKinds kinds_of(const Job& job);

/// Leaves only the steps of one kind, or one family, counted, and only the ranks that have some.
/// Throws if none has.
void select_kind(const std::string& job_name, const std::string& kind, Profile& profile);

}  // namespace laptime
