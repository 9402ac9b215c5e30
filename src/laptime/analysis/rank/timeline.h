// A device's whole capture, split into compute, exposed comm, exposed copies and idle time.
#pragma once

#include <span>

#include "laptime/model/profile/profile.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

/// One for each of `trace.devices`. `categories` holds one for each of `trace.work`.
std::vector<Timeline> timelines(const Trace& trace, std::span<const Category> categories);

}  // namespace laptime
