// Tells which of a command's code is not in the commit that is checked out.
#pragma once

#include <optional>

#include "laptime/model/machine/code.h"

namespace laptime {

/// Returns the tracked code that was edited or deleted, and the untracked code that the command
/// uses; or nothing, outside a git repository.
std::optional<FileVersions> uncommitted_code(const CodeSnapshot& code);

}  // namespace laptime
