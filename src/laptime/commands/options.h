// The options that reporting commands share. Each `declare` function adds some to a command's list,
// and they then set the object's members, so it must outlive that list.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/base/units.h"
#include "laptime/commands/command.h"
#include "laptime/commands/save/existing.h"
#include "laptime/commands/terminal.h"
#include "laptime/commands/views/common.h"
#include "laptime/ingest/records.h"
#include "laptime/ingest/traces.h"
#include "laptime/report/render.h"

namespace laptime::cli {

/// How traces are read, and which part of a job a report is about.
class InputOptions {
 public:
  explicit InputOptions(const Host& host)
      : reading_{.progress = host.progress, .map_tasks = host.map_tasks} {}

  void declare(std::vector<Option>& options);
  /// Declares all but the options that select a rank, a stage or a kind.
  void declare_reading(std::vector<Option>& options);

  /// Reads the ranks of one job.
  [[nodiscard]] Profile profile_of(const std::vector<std::string>& paths) const;
  /// Reads one job, and makes the selection. Of a record's repeats it takes the mean.
  [[nodiscard]] Job job_of(const std::vector<std::string>& paths) const;
  [[nodiscard]] const TraceOptions& reading() const { return reading_; }
  [[nodiscard]] const Selection& selection() const { return selection_; }

 private:
  TraceOptions reading_;
  Selection selection_;
};

/// A report is written to each path that -o names, or else to standard output.
class OutputOptions {
 public:
  void declare(std::vector<Option>& options);
  /// These declare some of those options, for a command that has no use for the others.
  void declare_format(std::vector<Option>& options);
  void declare_file(std::vector<Option>& options);

  /// Throws if the options contradict each other, or if an output would replace an input or a
  /// measurement. Call it before any time is spent reading.
  void check(const std::vector<std::string>& inputs, Existing written = Existing::kReport) const;
  /// Throws if a report like this has no table of the name that was given.
  void check_table(const Report& like) const;
  /// Throws now what writing would throw later.
  void check_writable() const;
  /// Writes the report wherever it can, and its warnings to standard error. Throws afterwards if
  /// some place could not be written.
  void emit(const Report& report) const;

  [[nodiscard]] ViewOptions view() const;
  /// Returns the paths that -o gave, which may include "-".
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }
  /// Returns whether the report goes to standard output.
  [[nodiscard]] bool is_printed() const {
    return paths_.empty() || std::ranges::count(paths_, "-") > 0;
  }
  /// For a command whose -o names both a folder and reports. It keeps the reports, which it tells
  /// by their endings, and returns the folder; that is empty if none was given. If the command
  /// `needs_one`, a single path is the folder, except that x.html is a report beside the folder x.
  std::string take_folder(const std::vector<std::string>& paths, bool needs_one);

 private:
  [[nodiscard]] std::vector<std::string> targets() const;
  [[nodiscard]] Format format_of(const std::string& path) const;
  [[nodiscard]] bool writes(Format format) const;

  std::optional<Format> format_;
  std::vector<std::string> paths_;
  std::string table_;
  ViewOptions view_;
};

/// Throws if a path is "-" and standard input is a terminal, on which reading would seem to hang.
void refuse_terminal(const std::vector<std::string>& paths);

/// Returns the files of a PATH. Throws if it is a terminal.
Listing list_path(const std::string& path);

/// Returns the repeats of one configuration, if that is what the paths are.
std::optional<Repeats> records_in(const std::vector<std::string>& paths);

void declare_verdict(std::vector<Option>& options, VerdictOptions& verdict);

/// Returns what reports call the run in `paths`.
std::string run_name(const std::vector<std::string>& paths);

void print_warnings(const Warnings& warnings);

}  // namespace laptime::cli
