// The stored form of a Profile, described in docs/profile-format.md.
#pragma once

#include <string>
#include <string_view>

#include "laptime/model/profile/profile.h"

namespace laptime {

/// Returns whether a file that begins with `head` is a stored Profile.
bool is_stored_profile(std::string_view head);

std::string serialise(const Profile& profile);

/// Throws for text that is damaged, does not add up, or comes from a later version.
Profile deserialise(std::string_view text);

}  // namespace laptime
