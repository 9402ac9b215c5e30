// Checks that a Profile from a file keeps the promises that one from a trace does.
#pragma once

#include "laptime/model/profile/profile.h"

namespace laptime {

/// Throws, naming the first broken promise.
void validate(const Profile& profile);

}  // namespace laptime
