// A sweep in its folder. It knows which runs are finished, and makes the others.
#pragma once

#include "laptime/measure/run/runner.h"
#include "laptime/measure/sweep/points.h"

namespace laptime {

/// With `retry`, only a run that passed is finished. Without it, so is one that failed, but not one
/// that was `blocked`, since that never ran.
class Sweep {
 public:
  /// Writes nothing. Throws if the folder holds something else, or the points of another plan.
  /// `sweep_folder` may be empty, for a dry run.
  Sweep(Plan sweep_plan, const std::string& sweep_folder);
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  /// Makes the folder, and locks other sweeps out of it. Throws if there is more to run and the
  /// code has changed.
  void open(bool retry, bool allow_other_code);

  /// Makes the unfinished runs, here or as Slurm jobs. The sweep must be open. Throws if the code
  /// changes meanwhile.
  void run_unfinished(bool retry, bool on_slurm, const ProgressCallback& on_progress);

  /// Makes one run, as a task of a Slurm job array whose submitter has opened the folder. `task` is
  /// "POSITION:FINGERPRINT", with a position in `schedule` and the sweep's fingerprint.
  void run_task(const std::string& task, bool retry, const ProgressCallback& on_progress);

  /// Returns the positions in `schedule` of the unfinished runs, in ascending order.
  [[nodiscard]] std::vector<std::size_t> unfinished(bool retry) const;
  [[nodiscard]] std::size_t count_runs_without_record() const;
  [[nodiscard]] bool has_passed_run() const;

  /// Returns the folders of points that only an earlier version of the plan had.
  [[nodiscard]] std::vector<std::string> former_points() const;

  /// Returns a fingerprint of the whole schedule.
  [[nodiscard]] std::string fingerprint() const;

  const Plan plan;
  const std::vector<SweepPoint> points;
  const std::vector<ScheduledRun> schedule;
  const std::string folder;  ///< An absolute path.

 private:
  [[nodiscard]] bool is_finished(const ScheduledRun& run, bool retry) const;
  /// Returns the sweep's file as this plan would write it. Throws if the folder does not fit it.
  [[nodiscard]] SweepFile updated_sweep_file() const;
  void refuse_changed_point(const SweepPoint& point, const std::optional<SweepFile>& stored) const;
  [[nodiscard]] Variables stored_fingerprints() const;
  [[nodiscard]] bool allows_other_code() const;
  std::vector<std::string> edited_files(bool may_have_outputs);
  /// Does nothing if the run is finished, or another process is making it.
  void make_run(std::size_t position, bool retry, bool is_task, Runner& runner);

  FileLock lock_;
  SweepFile file_;
  std::vector<bool> is_warm_;                // by the position of the point
  std::optional<FileVersions> uncommitted_;  // as of the commit that the runner has recorded
};

}  // namespace laptime
