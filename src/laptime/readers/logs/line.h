// Splits a program's output into lines, and removes the terminal's colours from them.
#pragma once

#include <functional>
#include <string>

#include "laptime/base/io/source.h"

namespace laptime::logs {

struct LogLine {
  std::string_view text;      ///< Without colours.
  std::size_t number = 0;     ///< Counted from 1.
  bool unterminated = false;  ///< No newline follows this last line, so it may have been cut.
};

/// Calls `visit` for each line that is not empty. A carriage return ends a line too, since progress
/// bars use it to draw a new one. A very long line loses its end.
void for_each_line(Source& source, const std::function<void(const LogLine&)>& visit);

/// Removes colour codes, whether they are raw or were escaped by whatever stored the log. Also
/// replaces the non-breaking spaces that web pages add with plain ones.
void strip_colours(std::string& text);

}  // namespace laptime::logs
