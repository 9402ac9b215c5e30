// What the program shows on a terminal beside its reports: messages, colour and progress.
#pragma once

#include <string>

#include "laptime/base/io/source.h"

namespace laptime::cli {

/// Returns whether the descriptor is a terminal, and NO_COLOR is not set.
bool wants_colour(int descriptor);

/// Prints one line on standard error: "laptime: warning: ...".
void print_message(const std::string& kind, const std::string& message);

/// Returns a listener that draws a bar on standard error once a read has gone on for a while, and
/// erases it when it is destroyed. It is empty unless standard error is a terminal.
Progress progress_bar(const std::string& name);

}  // namespace laptime::cli
