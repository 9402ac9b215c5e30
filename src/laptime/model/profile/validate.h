// Checks that a Profile from a file keeps the invariants of one that was made from a trace.
#pragma once

#include "laptime/model/profile/profile.h"

namespace laptime {

/// Throws an Error that names the first invariant that is broken.
void validate(const Profile& profile);

}  // namespace laptime
