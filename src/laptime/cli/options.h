// The options that reporting commands share, and what they do.
#pragma once

#include "laptime/cli/command.h"
#include "laptime/ingest/load.h"
#include "laptime/report/render.h"
#include "laptime/views/common.h"

namespace laptime::cli {

/// A whole number from `least` up.
int parse_count(const std::string& text, int least);

class InputOptions {
 public:
  void declare(std::vector<Option>& options);

  /// Shows progress on a terminal.
  [[nodiscard]] Profile load(const std::vector<std::string>& paths);
  [[nodiscard]] const Selection& selection() const { return selection_; }

 private:
  LoadOptions load_;
  Selection selection_;
};

class OutputOptions {
 public:
  void declare(std::vector<Option>& options);

  /// Throws if the output cannot be meant as asked, before any time is spent reading.
  void check(const std::vector<std::string>& inputs) const;
  /// Writes the report, and its warnings to standard error.
  void emit(const Report& report) const;

  [[nodiscard]] ViewOptions view() const;
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  [[nodiscard]] Format format() const;

  std::optional<Format> format_;
  std::string path_ = "-";
  std::string table_;
  ViewOptions view_;
};

/// Throws if writing `output` would destroy one of `others`.
void refuse_overwrite(const std::string& output, const std::vector<std::string>& others);

}  // namespace laptime::cli
