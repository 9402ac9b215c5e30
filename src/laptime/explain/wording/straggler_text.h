// Puts a job's stragglers into words, for both causes and findings.
#pragma once

#include "laptime/explain/explanation.h"
#include "laptime/model/job.h"

namespace laptime {

/// Says who is late, what it does instead, and what to try. The caller sets the time. The job must
/// have a straggler.
Explanation describe_stragglers(const Job& job);
/// Says why a rank is late: "its host stalls 250 ms longer in load_batch". It is empty if unknown.
std::string activity_text(const Straggler& straggler);

}  // namespace laptime
