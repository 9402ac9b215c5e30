// The options that reporting commands share, and what they do.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/base/units.h"
#include "laptime/commands/command.h"
#include "laptime/commands/save/existing.h"
#include "laptime/commands/terminal.h"
#include "laptime/commands/views/common.h"
#include "laptime/ingest/load.h"
#include "laptime/report/render.h"

namespace laptime::cli {

class InputOptions {
 public:
  explicit InputOptions(const Host& host)
      : load_{.progress = host.progress, .map_tasks = host.map_tasks} {}

  void declare(std::vector<Option>& options);
  /// Without those that select a rank or a stage.
  void declare_reading(std::vector<Option>& options);

  [[nodiscard]] Profile load(const std::vector<std::string>& paths) const;
  [[nodiscard]] const LoadOptions& reading() const { return load_; }
  [[nodiscard]] const Selection& selection() const { return selection_; }

 private:
  LoadOptions load_;
  Selection selection_;
};

/// A report is written to each path that -o names, or else to standard output.
class OutputOptions {
 public:
  void declare(std::vector<Option>& options);
  /// Parts of that.
  void declare_format(std::vector<Option>& options);
  void declare_file(std::vector<Option>& options);

  /// Throws if the output cannot be meant as asked, or would replace a measurement, before any time
  /// is spent reading.
  void check(const std::vector<std::string>& inputs, Existing written = Existing::kReport) const;
  /// Throws if a report like this has no table of the name that was given.
  void check_table(const Report& like) const;
  /// Throws now what writing would throw later.
  void check_writable() const;
  /// Writes the report wherever it can, and its warnings to standard error. Throws afterwards if
  /// some place could not be written.
  void emit(const Report& report) const;

  [[nodiscard]] ViewOptions view() const;
  /// Those that were given, which may include "-".
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }
  [[nodiscard]] bool is_printed() const {
    return paths_.empty() || std::ranges::count(paths_, "-") > 0;
  }
  /// Where -o names both a folder and reports, the ending tells which is which. For a command that
  /// `needs_one`, a single path is the folder; or a page, with the folder of that name beside it.
  /// Returns the folder, or nothing.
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

void refuse_terminal(const std::vector<std::string>& paths);

/// The files of a PATH. Throws if it is a terminal.
Listing list_path(const std::string& path);

void declare_verdict(std::vector<Option>& options, VerdictOptions& verdict);

/// What reports call the run in `paths`.
std::string run_name(const std::vector<std::string>& paths);

void print_warnings(const Warnings& warnings);

}  // namespace laptime::cli
