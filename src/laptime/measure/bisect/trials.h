// Runs the configurations of a search, and takes a time from each run.
#pragma once

#include "laptime/measure/bisect/bisect.h"
#include "laptime/measure/bisect/suspects.h"

namespace laptime {

class Trials {
 public:
  /// `workspace` is null unless the sides have revisions. Runs and warnings are counted in
  /// `result`. All arguments must outlive it.
  Trials(const Suspects& suspects, const BisectOptions& options, const std::string& folder,
         Runner& runner, Workspace* workspace, Bisection& result);

  /// The first run fills caches, and shows whether the command has steps and traces.
  void warm_up();

  [[nodiscard]] TrialTimes& times() { return times_; }
  [[nodiscard]] BisectMetric metric() const { return metric_.value(); }
  /// Returns nothing if it has not run, or has hung.
  [[nodiscard]] std::optional<Nanos> level(const Subset& subset) const;
  [[nodiscard]] bool has_failed(const Subset& subset) const { return failures_.contains(subset); }
  [[nodiscard]] double median_wall_time(const Subset& subset) const;

  /// Runs both once more with the profiler, if the command can be traced.
  std::optional<TracedPair> trace(const Subset& fast, const Subset& slow);

  /// Returns the configurations in the order of their first runs.
  [[nodiscard]] std::vector<Trial> summary() const;

 private:
  [[nodiscard]] std::string folder_of_run(int number) const;
  RunRecord run_into(const std::string& folder, const Subset& subset, bool trace);
  bool saved_runs_hold();
  RunRecord run_once(const Subset& subset, bool trace);
  void require_ran(const Subset& subset, const RunRecord& record) const;
  std::optional<double> time_of_timeout(const Subset& subset, const RunRecord& record);
  std::optional<double> measure(const Subset& subset);

  const Suspects& suspects_;
  const BisectOptions& options_;
  const std::string& folder_;
  Runner& runner_;
  Workspace* workspace_;
  Bisection& result_;
  std::optional<BisectMetric> metric_;
  TrialTimes times_{[this](const Subset& subset) { return measure(subset); }};
  std::vector<Subset> order_;
  std::map<Subset, std::string> failures_;
  std::map<Subset, std::vector<double>> walls_;
  std::set<Subset> timed_out_;
  Nanos first_step_{};
  bool is_resuming_ = false;  // runs are still read, and not made
  bool traces_ = false;
  bool always_trace_ = false;
};

}  // namespace laptime
