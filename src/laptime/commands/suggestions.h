// What to say of a command line that names no such command or option.
#pragma once

#include <span>

#include "laptime/commands/command.h"

namespace laptime::cli {

/// The one of `known` that `typed` is a slip for, or the start of.
std::optional<std::string> nearest_word(std::string_view typed, std::span<const std::string> known);

/// `words` are those after "laptime". Nothing if each is known, and the fault is another.
std::optional<std::string> explain_unknown(std::span<const std::string> words,
                                           std::span<const Command> commands);

}  // namespace laptime::cli
