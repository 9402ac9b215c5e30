// Suggests what was meant, when a command line names an unknown command or option.
#pragma once

#include <span>

#include "laptime/commands/command.h"

namespace laptime::cli {

/// Returns the message for the first unknown command or option in `words`, which are those after
/// "laptime". Returns nothing if each is known, and the fault is another.
std::optional<std::string> explain_unknown(std::span<const std::string> words,
                                           std::span<const Command> commands);

}  // namespace laptime::cli
