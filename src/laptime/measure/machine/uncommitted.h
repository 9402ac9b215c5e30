// Tells which of a command's code is not in the commit that is checked out.
#pragma once

#include <optional>
#include <vector>

#include "laptime/model/machine/code.h"

namespace laptime {

/// Returns the tracked code that was edited or deleted, and the untracked code that the command
/// uses; or nothing, outside a git repository.
std::optional<FileVersions> uncommitted_code(const CodeSnapshot& code);

/// Returns the paths, from the top of the repository that `folder` is in, of all tracked files that
/// are not as in its commit. If git fails, there are none.
std::vector<std::string> changed_tracked_files(const std::string& folder);

}  // namespace laptime
