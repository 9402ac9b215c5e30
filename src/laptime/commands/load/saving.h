// Where the results of `laptime load` are kept.
#pragma once

#include "laptime/commands/command.h"
#include "laptime/measure/load/session.h"
#include "laptime/report/report.h"

namespace laptime::cli {

class LoadSaving {
 public:
  void declare(std::vector<Option>& options);

  /// Makes the folders, so that a bad path is refused before any request. `record` may be empty.
  void prepare(const std::string& record, std::vector<std::string> reports, const LoadPlan& plan);
  /// Writes all that it can. Throws afterwards if something could not be.
  void save(const LoadResult& result, const Report& report,
            const std::vector<std::string>& command) const;

 private:
  [[nodiscard]] std::string result_path(const LoadResult& result) const;
  void write_load_record(const LoadResult& result, const Report& report,
                         const std::vector<std::string>& command) const;

  bool saves_ = false;
  bool appends_ = false;
  std::string folder_;
  std::string name_;
  std::string record_;
  std::string started_;
};

}  // namespace laptime::cli
