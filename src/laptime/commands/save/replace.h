// Decides which files may be written over. A measurement never is: the command is refused, or the
// file is kept under another name.
#pragma once

#include <string>
#include <vector>

#include "laptime/base/warning.h"
#include "laptime/commands/save/existing.h"
#include "laptime/model/profile/profile.h"

namespace laptime {

/// Throws if `output` is one of `others`, which the same command reads or writes.
void refuse_same_file(const std::string& output, const std::vector<std::string>& others);

/// Throws unless `path` is free, or holds a report or an earlier file of the kind `written`.
void refuse_to_overwrite(const std::string& path, Existing written);

/// Does the same for saving `profile`, which must also not replace a profile of only other ranks.
void refuse_to_overwrite(const std::string& path, const Profile& profile);

/// Call it just before `path` is written. It refuses as above. An earlier result of `bench` or
/// `load` is copied into the hidden folder `.previous` beside it, which the warning says.
Warnings prepare_to_overwrite(const std::string& path, Existing written);

/// Returns the path for a file that the user did not name. It is a free name like `path`, or that
/// of an earlier file of the kind `written`.
std::string side_file_path(const std::string& path, Existing written);

}  // namespace laptime
