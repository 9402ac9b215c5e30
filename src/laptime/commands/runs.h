// Loads the runs that `diff`, `compare` and `steps` are given, be they traces, logs or records.
#pragma once

#include "laptime/analysis/steps/statistics.h"
#include "laptime/commands/options.h"
#include "laptime/ingest/records.h"
#include "laptime/readers/logs/reader.h"

namespace laptime::cli {

using LoadedRun = std::variant<Job, StepLog, Repeats>;

class RunLoader {
 public:
  explicit RunLoader(const Host& host) : input(host) {}

  void declare(std::vector<Option>& options);

  /// Every run in a PATH that holds no records: its traces if it has any, and else its logs.
  [[nodiscard]] std::vector<LoadedRun> load_all(Listing& inputs, const std::string& path) const;
  /// Throws if it holds several. With `logs_first`, a folder's logs come before its traces.
  [[nodiscard]] LoadedRun load_one(const std::string& path, bool logs_first = false) const;

  /// Whether it is traces, or records that all have them.
  [[nodiscard]] bool is_traced(const LoadedRun& run) const;
  [[nodiscard]] Job job_of(LoadedRun run) const;

  /// Records without steps give their wall time, as all records do with `by_wall`.
  [[nodiscard]] StepStatistics pace_of(const LoadedRun& run, bool by_wall = false) const;
  [[nodiscard]] std::optional<StepStatistics> steps_of(const RunRecord& record) const;

  [[nodiscard]] bool wants_logs() const { return wants_logs_ || logs_.pattern || logs_.tag; }

  InputOptions input;
  OutputOptions output;

 private:
  [[nodiscard]] std::vector<LoadedRun> load(Listing& inputs, const std::string& path,
                                            bool logs_first, bool only_one) const;
  [[nodiscard]] std::vector<LoadedRun> traced_runs(const Listing& inputs, const std::string& path,
                                                   bool only_one) const;
  [[nodiscard]] Job job_of(std::string name, Profile profile) const;
  [[nodiscard]] StepStatistics pace_in(StepLog log) const;

  LogOptions logs_;
  LogSetting setting_;
  bool wants_logs_ = false;
};

}  // namespace laptime::cli
