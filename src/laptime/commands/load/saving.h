// The options that save the results of `laptime load`, with the guards against overwriting that all
// commands share. measure/load/result_files.h says what the files are.
#pragma once

#include "laptime/commands/command.h"
#include "laptime/measure/load/result_files.h"
#include "laptime/report/report.h"

namespace laptime::cli {

class LoadSaving {
 public:
  void declare(std::vector<Option>& options);

  /// Makes the folders, so that a bad path is refused before any request. `record` may be empty.
  void prepare(const std::string& record, std::vector<std::string> reports, const LoadPlan& plan);
  /// Writes every file that it can, and then throws if one could not be written.
  void save(const LoadResult& result, const Report& report,
            const std::vector<std::string>& command) const;

 private:
  ResultFileOptions file_;
  std::string record_;
  std::string started_;
};

}  // namespace laptime::cli
