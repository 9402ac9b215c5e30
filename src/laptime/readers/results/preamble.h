// Reads what stands above a benchmark's figures in pasted text: its command, the arguments that the
// tool echoed, and whatever else was written there. Console output states few of its settings, so
// this is where a run's settings and its name come from.
#pragma once

#include <map>
#include <set>

#include "laptime/readers/results/pasted.h"

namespace laptime {

/// A line that can name the runs beneath it.
struct TextHeading {
  std::string text;
  std::size_t level = 0;  ///< The number of "#"s before it.
};

/// What was written between a run and the one before it.
struct TextAbove {
  std::set<std::string> commands;  ///< The benchmark's own, and its echo of their arguments.
  std::set<std::string> lines;     ///< All others, except rules, progress bars and "Run 2".
  std::vector<TextHeading> headings;
  bool is_numbered_repeat = false;  ///< A line such as "Run 2" says that it is one.
};

/// A benchmark's arguments as text, by names such as "max_concurrency".
using BenchmarkArguments = std::map<std::string, std::string>;

class Preamble {
 public:
  /// Tells whether the line is a benchmark's command or its echo, with which another run begins.
  static bool begins_run(const PastedLine& line);

  void read(const PastedLine& line);

  /// Leaves out the arguments whose value is None, or a shell's variable.
  [[nodiscard]] BenchmarkArguments arguments() const;
  /// Returns the total of the last progress bar of the measured requests.
  [[nodiscard]] std::optional<double> requests_sent() const { return requests_sent_; }
  /// `first` is the run's first line of figures.
  [[nodiscard]] TextAbove text_above(const PastedLine& first) const;

 private:
  void read_command(const std::string& text);
  void read_echo(const std::string& text);

  std::vector<BenchmarkArguments> commands_;
  BenchmarkArguments echoed_;
  std::set<std::string> command_lines_;
  std::vector<PastedLine> other_lines_;
  std::optional<double> requests_sent_;
  bool command_continues_ = false;  // the last line of a command ended in a backslash
};

}  // namespace laptime
