// Splits a device's whole capture into compute, exposed communication, exposed copies and idle
// time.
#pragma once

#include <span>

#include "laptime/model/profile/profile.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

/// Returns a timeline for each of `trace.devices`. `categories` holds one for each of `trace.work`.
std::vector<Timeline> timelines(const Trace& trace, const PagedTable<Category>& categories);

}  // namespace laptime
