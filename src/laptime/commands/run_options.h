// The options that say how `diff`, `compare` and `steps` read their runs, and write their report.
#pragma once

#include "laptime/commands/options.h"
#include "laptime/ingest/runs.h"

namespace laptime::cli {

class RunReadingOptions {
 public:
  explicit RunReadingOptions(const Host& host) : input(host) {}

  void declare(std::vector<Option>& options);
  /// Throws if the paths cannot be read, or the report cannot be written, as asked.
  void check(const std::vector<std::string>& paths) const;
  [[nodiscard]] RunOptions values() const;

  InputOptions input;
  OutputOptions output;

 private:
  RunOptions values_;
};

}  // namespace laptime::cli
