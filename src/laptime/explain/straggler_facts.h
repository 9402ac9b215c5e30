// Stragglers in words, for both causes and findings.
#pragma once

#include "laptime/explain/explanation.h"
#include "laptime/model/job.h"

namespace laptime {

/// All but the time: who is late, what it does instead, and what to try. There must be one.
Explanation describe_stragglers(const Job& job);
/// "its host stalls 250 ms longer in load_batch"
std::string activity_text(const Straggler& straggler);

}  // namespace laptime
