// The part of a stored result that says what requests a load sent, so that a reader or `compare`
// can tell it from another benchmark's.
#pragma once

#include "laptime/measure/load/session.h"

namespace laptime {

/// Returns the stored result's `sent`; see docs/load.md.
Object sent_data(const LoadResult& result);

/// Takes the plan's secrets out of fields that the user gave.
void redact_members(Object& fields, const LoadPlan& plan);

}  // namespace laptime
