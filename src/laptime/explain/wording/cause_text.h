// Puts what a hypothesis was awarded in a diff into words.
#pragma once

#include "laptime/explain/arbiter.h"
#include "laptime/explain/causes.h"

namespace laptime {

Cause describe_cause(const Award& award, const DiffFeatures& diff, const SideNames& names);

}  // namespace laptime
