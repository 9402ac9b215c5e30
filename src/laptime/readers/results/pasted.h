// Benchmarks' output as people keep it: amid other text, behind a logger's prefixes, in colour.
#pragma once

#include <set>

#include "laptime/readers/results/formats.h"
#include "laptime/readers/results/typed_number.h"

namespace laptime {

struct PastedLine {
  std::string text;  ///< Without colours, indentation, a prompt or a logger's prefix.
  std::size_t number = 0;
  bool is_stamped = false;    ///< A logger's prefix stood before it.
  bool is_typed = false;      ///< A prompt did.
  bool unterminated = false;  ///< It is the last, and may have been cut.

  [[nodiscard]] std::string place() const { return "line " + std::to_string(number); }
};

struct Pasted {
  /// Blank lines are left out.
  Pasted(std::string_view text, const TableOptions& options);

  std::vector<PastedLine> lines;
  std::optional<char> decimal_mark;
};

/// Without quotes or the space around them.
std::vector<std::string> cells_of(std::string_view line, char delimiter);

/// A line that can name the runs beneath it.
struct Caption {
  std::string text;
  std::size_t level = 0;  ///< The "#"s before it.
};

/// What was written between a run and the one before it.
struct TextAbove {
  std::set<std::string> commands;  ///< The benchmark's own, and its echo of them.
  std::set<std::string> lines;     ///< All others but rules, progress bars and "Run 2".
  std::vector<Caption> headings;
  bool is_counted = false;  ///< As by "Run 2".
};

/// '-' or '+' for a changed line of a diff; else 0.
char diff_sign(const PastedLine& line);

/// What stands above a run's figures: its command, the arguments that the tool echoed, and
/// whatever else was written there.
class Preamble {
 public:
  /// Whether the line is a benchmark's command or its echo, with which another run begins.
  static bool begins_run(const PastedLine& line);

  void read(const PastedLine& line);

  /// By names such as "max_concurrency", as text. None, and a shell's variables, are left out.
  [[nodiscard]] std::map<std::string, std::string> arguments() const;
  /// The total of the last progress bar of the measured requests.
  [[nodiscard]] std::optional<double> requests_sent() const { return requests_sent_; }
  /// `first` is the run's first line of figures.
  [[nodiscard]] TextAbove text_above(const PastedLine& first) const;

 private:
  void read_command(const std::string& text);

  std::vector<std::map<std::string, std::string>> commands_;
  std::map<std::string, std::string> echoed_;
  std::set<std::string> command_lines_;
  std::vector<PastedLine> others_;
  std::optional<double> requests_sent_;
  bool continues_ = false;  // the last line of a command ended in a backslash
};

struct PastedRun {
  Run result;
  std::string place;  ///< "line 12": its name, for want of a better one.
  TextAbove above;
};

/// Runs of one file are repeats only if they show the same work and load, nothing new is written
/// between them, and their figures are close. The others get names.
std::vector<Run> tell_runs_apart(std::vector<PastedRun> runs);
/// The same, for the results that were appended to one file of JSON.
std::vector<Run> tell_entries_apart(std::vector<Run> entries);
/// Without the "line 12" or "entry 2" that those give for want of a better name.
std::string name_without_place(const Run& result);
/// Names servers' results by the load in which they differ, as "concurrency 8".
void name_by_load(std::vector<Run>& results);

// Each format. They give nothing for text of another.
std::vector<Run> read_serving_console(const Pasted& pasted, Warnings& warnings);
std::vector<Run> read_offline_console(const Pasted& pasted);
std::vector<Run> read_llama_bench_tables(const Pasted& pasted, Warnings& warnings);
std::vector<Run> read_aiperf_csv(const Pasted& pasted);

}  // namespace laptime
