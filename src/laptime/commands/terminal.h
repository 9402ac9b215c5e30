// Messages, colour and progress.
#pragma once

#include <string>

#include "laptime/base/io/source.h"

namespace laptime::cli {

/// Only on a terminal, and not under NO_COLOR.
bool wants_colour(int descriptor);

/// One line on standard error: "laptime: warning: ...".
void print_message(const std::string& kind, const std::string& message);

/// Draws a bar on standard error once a read has gone on for a while, and erases it when the
/// listener is destroyed. Empty unless standard error is a terminal.
Progress progress_bar(const std::string& name);

}  // namespace laptime::cli
