// The files that `laptime bench` writes besides its report.
#pragma once

#include "laptime/model/bench/rows.h"
#include "laptime/report/report.h"

namespace laptime::cli {

/// results.json and report.md are replaced. The two that are named for the device keep every run: a
/// new JSON, and more lines of a CSV.
void save_bench_folder(const std::string& folder, const bench::BenchRun& run, Report& report);

/// The rows so far of a run that may be killed, in the folder or else beside the first of `reports`
/// that is a file. With neither, it keeps nothing.
class UnfinishedRun {
 public:
  UnfinishedRun(const std::string& folder, const std::vector<std::string>& reports);

  /// It only warns of a failure, since the other ranks are waiting.
  void keep(bench::BenchRun so_far);
  void discard() const;

 private:
  std::string stem_;
  std::string written_;
};

}  // namespace laptime::cli
