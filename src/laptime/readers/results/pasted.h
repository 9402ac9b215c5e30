// Benchmarks' console output as people keep it: amid other text, behind a logger's prefixes, and in
// colour. This cleans it into plain lines.
#pragma once

#include <string>
#include <vector>

#include "laptime/readers/results/reader.h"

namespace laptime {

struct PastedLine {
  std::string text;  ///< Without colours, indentation, a prompt or a logger's prefix.
  std::size_t number = 0;
  bool had_prefix = false;    ///< A logger's or a launcher's prefix stood before it.
  bool had_prompt = false;    ///< A shell's prompt stood before it, so someone typed it.
  bool unterminated = false;  ///< No newline follows this last line, so it may have been cut.

  [[nodiscard]] std::string place() const { return "line " + std::to_string(number); }
};

struct PastedText {
  PastedText(std::string_view text, const TableOptions& options);

  std::vector<PastedLine> lines;     ///< Without blank ones.
  std::optional<char> decimal_mark;  ///< As the user gave it.
};

/// Returns '-' or '+' for a changed line of a diff, and '\0' for any other.
char diff_sign(const PastedLine& line);

}  // namespace laptime
