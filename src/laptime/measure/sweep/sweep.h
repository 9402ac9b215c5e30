// A sweep in its folder: which runs are finished, and running the others.
#pragma once

#include "laptime/measure/run/runner.h"
#include "laptime/measure/sweep/points.h"

namespace laptime {

class Sweep {
 public:
  /// It writes nothing. Throws if the folder holds something else, or points of another plan.
  Sweep(Plan plan, const std::string& folder);
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  /// Makes the folder, and keeps other sweeps out of it. Throws if there is more to run, and the
  /// code has changed.
  void open(bool retry, bool allow_other_code);

  /// For a task of a job array, whose submitter has opened the folder.
  void join();

  /// Throws if the code has changed while tasks ran.
  void check_code();

  /// Runs that were `blocked` never ran, so they are not finished. With `retry`, only those that
  /// passed are.
  [[nodiscard]] std::vector<std::size_t> unfinished(bool retry) const;
  /// Runs one of `turns`, unless it is finished or another process is at it. Throws if the code
  /// changes meanwhile.
  void take_turn(std::size_t position, bool retry, bool is_task, Runner& runner);

  /// The folders of points that an earlier form of the plan had.
  [[nodiscard]] std::vector<std::string> former_points() const;

  /// Of the whole schedule.
  [[nodiscard]] std::string fingerprint() const;

  const Plan plan;
  const std::vector<SweepPoint> points;
  const std::vector<Turn> turns;
  const std::string folder;  ///< Absolute.

 private:
  [[nodiscard]] bool is_finished(const Turn& turn, bool retry) const;
  [[nodiscard]] SweepFile checked_file() const;
  [[nodiscard]] bool allows_other_code() const;
  std::vector<std::string> edited_files(bool may_have_outputs);

  FileLock lock_;
  SweepFile file_;
  std::vector<bool> warm_;  // by point
};

/// Submits what is unfinished as job arrays, one for each count of devices, and waits for them.
/// Jobs that an earlier call left are waited for, and not submitted again.
void run_on_slurm(const Sweep& sweep, bool retry, const Say& say);

}  // namespace laptime
