#include "laptime/measure/sweep/sweep.h"

#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/check.h"
#include "laptime/base/hash.h"
#include "laptime/base/io/output.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/machine/code_files.h"
#include "laptime/measure/machine/uncommitted.h"
#include "laptime/measure/run/readiness.h"
#include "laptime/measure/sweep/slurm.h"
#include "laptime/measure/sweep/sweep_code.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// The supervisors of a sweep that was killed hold its locks until its commands are gone. This many
// polls, about 3 s, outlast that.
constexpr int kMaxLockPolls = 30;

/// Returns null if another process still holds the lock after a short wait.
FileLock lock_with_retries(const std::string& path) {
  FileLock lock = try_lock(path);
  for (int i = 0; !lock && i < kMaxLockPolls; ++i) {
    sleep_between_polls();
    lock = try_lock(path);
  }
  return lock;
}

std::vector<RunRecord> passed_records(const std::string& point_folder) {
  std::vector<RunRecord> records;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(point_folder, absent)) {
    if (is_record(entry.path())) records.push_back(read_record(entry.path()));
  }
  std::erase_if(records, [](const RunRecord& record) { return !record.passed(); });
  return records;
}

/// Whether the path is a temporary file that a sweep left when it was killed while writing.
bool is_leftover(const fs::path& path) {
  const std::string name = path.filename();
  return strip_digits(name).ends_with(".tmp") &&
         (name.starts_with("sweep.json") || name.starts_with("report."));
}

void refuse_unless_empty(const std::string& folder) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const fs::path name = entry.path().filename();
    if (is_leftover(entry) || name == ".lock" || name == "lost+found") continue;
    throw Error(folder + ": is not empty, and is no sweep's; name a new folder");
  }
}

/// Returns advice if `record` was given a switch's `yes` or `no` as text, where the plan now makes
/// it a boolean. That happened while the axis listed only one of them, and always in release 0.1.
std::string advice_on_switches(const Plan& plan, const SweepPoint& point, const RunRecord& record) {
  const std::vector<std::string> now = spec_of(plan, point).command;
  for (const Axis& axis : plan.axes) {
    const std::array words{axis.name, point.values.at(axis.name).value_or("")};
    const auto has_words = [&](const std::vector<std::string>& command) {
      return std::search(command.begin(), command.end(), words.begin(), words.end()) !=
             command.end();
    };
    if (axis.is_switch && has_words(record.command) && !has_words(now)) {
      return fmt::format(", or put the values of {0} in quotes to go on passing '{0} {1}'",
                         words[0], words[1]);
    }
  }
  return "";
}

}  // namespace

Sweep::Sweep(Plan sweep_plan, const std::string& sweep_folder)
    : plan(std::move(sweep_plan)),
      points(points_of(plan)),
      schedule(schedule_of(points, plan.repeats)),
      folder(sweep_folder.empty() ? "" : absolute_path(sweep_folder)),
      is_warm_(points.size()) {
  if (!folder.empty()) file_ = updated_sweep_file();
}

SweepFile Sweep::updated_sweep_file() const {
  const std::optional<SweepFile> stored = read_sweep_file(folder);
  SweepFile file = plan.comparison;
  file.runs = schedule.size();
  if (stored) {
    file.fingerprints = stored->fingerprints;
    file.code = stored->code;
  } else {
    refuse_unless_empty(folder);
  }
  for (const SweepPoint& point : points) {
    refuse_changed_point(point, stored);
    file.fingerprints[point.folder] = point.fingerprint;
  }
  return file;
}

/// Throws if the point has a run that passed, and the plan now gives it something else to run.
void Sweep::refuse_changed_point(const SweepPoint& point,
                                 const std::optional<SweepFile>& stored) const {
  if (stored && value_in(stored->fingerprints, point.folder) == point.fingerprint) return;
  const bool is_of_release_0_1 = stored && !stored->code;
  for (const RunRecord& record : passed_records(folder + "/" + point.folder)) {
    if (is_of_release_0_1 && ran_same_point(record, plan, point)) continue;
    throw Error(fmt::format(
        "{}: {} was measured with another command, directory, pattern, variables or devices "
        "than {} now gives; name a new folder{}",
        folder, point.name.label, plan.path, advice_on_switches(plan, point, record)));
  }
}

Variables Sweep::stored_fingerprints() const {
  return read_sweep_file(folder).value_or(SweepFile{}).fingerprints;
}

void Sweep::open(bool retry, bool allow_other_code) {
  make_folder(folder);
  lock_ = lock_with_retries(folder + "/.lock");
  if (!lock_) throw Error(folder + ": another sweep is running in it");
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_leftover(entry)) fs::remove(entry);
  }
  file_ = updated_sweep_file();  // Another sweep may have written to it before the lock was taken.
  if (allow_other_code && !allows_other_code()) file_.allow.emplace_back("code");

  std::vector<RunRecord> passed;
  std::vector<std::string> revised;  // points that never passed, and have changed in the plan
  for (const auto& [name, fingerprint] : stored_fingerprints()) {
    const std::vector<RunRecord> records = passed_records(folder + "/" + name);
    passed.insert(passed.end(), records.begin(), records.end());
    if (records.empty() && file_.fingerprints.at(name) != fingerprint) revised.push_back(name);
  }
  if (!revised.empty() || !unfinished(retry).empty()) {
    file_.code = code_to_resume_with(plan, points, file_.code, passed, allows_other_code());
  }
  // The change may have fixed such a point, so its failures no longer count.
  for (const std::string& name : revised) fs::remove_all(folder + "/" + name);
  write_sweep_file(folder, file_);
}

void Sweep::run_unfinished(bool retry, bool on_slurm, const ProgressCallback& on_progress) {
  CHECK(lock_ != nullptr);
  const std::vector<std::size_t> positions = unfinished(retry);
  if (positions.size() < schedule.size()) {
    on_progress(fmt::format("{} of {} finished earlier", schedule.size() - positions.size(),
                            count_of(schedule.size(), "run")));
  }
  if (on_slurm) {
    run_on_slurm(*this, retry, on_progress);
    if (!positions.empty()) refuse_changed_code(plan, edited_files(/*may_have_outputs=*/true));
  } else if (!positions.empty()) {
    Runner runner(on_progress, /*echo=*/false);
    for (const std::size_t position : positions) {
      make_run(position, retry, /*is_task=*/false, runner);
    }
  }
}

void Sweep::run_task(const std::string& task, bool retry, const ProgressCallback& on_progress) {
  const std::size_t colon = task.find(':');
  const auto position = parse_number<std::size_t>(task.substr(0, colon));
  if (!position || *position >= schedule.size() || task.substr(colon + 1) != fingerprint()) {
    throw Error(plan.path + ": has changed since this task was submitted");
  }
  file_ = read_sweep_file(folder).value_or(SweepFile{});
  if (!file_.code) throw Error(folder + ": no sweep has been begun in it");
  file_.code.value().code.directory = absolute_path(plan.common.directory);
  Runner runner(on_progress, /*echo=*/false);
  make_run(*position, retry, /*is_task=*/true, runner);
}

void Sweep::make_run(std::size_t position, bool retry, bool is_task, Runner& runner) {
  const ScheduledRun& run = schedule.at(position);
  const SweepPoint& point = *run.point;
  const std::string record_folder = folder + run.folder();
  make_folder(folder + "/" + point.folder);
  const FileLock lock =
      lock_with_retries(fmt::format("{}/{}/.{}.lock", folder, point.folder, run.repeat));
  if (!lock || is_finished(run, retry)) return;
  if (is_task) refuse_changed_code(plan, edited_files(/*may_have_outputs=*/true));
  // The record's file goes first, so that a half-removed folder is never taken for a record.
  fs::remove(record_folder + kRecordFile);
  fs::remove_all(record_folder);

  std::string port;
  if (spec_of(plan, point).changes.contains(kPortVariable)) port = std::to_string(free_port());
  RunSpec spec = spec_of(plan, point, record_folder, port);
  // A task may land on any node, so it always warms up.
  const bool is_warm = !is_task && is_warm_[point.name.position];
  spec.is_warm = is_warm;
  std::vector<std::string> edited;
  spec.record_code = [&](RunRecord& record) {
    record.code = file_.code.value().fingerprint;
    // A file that an earlier repeat left alone is not an output, so a change to it now is an edit.
    edited = edited_files(/*may_have_outputs=*/!is_warm);
    if (!uncommitted_ && !record.environment.commit.empty()) {
      uncommitted_ = uncommitted_code(file_.code.value().code);
    }
    record.uncommitted_code = uncommitted_;
    if (edited.empty()) return;
    record.status = RunStatus::kBlocked;
    record.reason = list_in_words(edited, kMaxFilesNamed) + " changed while it ran";
  };
  const RunRecord record = runner.run(std::move(spec), record_folder);
  refuse_changed_code(plan, edited);
  is_warm_[point.name.position] = record.passed();
  runner.report_progress(fmt::format("[{}/{}] {}, repeat {}: {}", position + 1, schedule.size(),
                                     point.name.label, run.repeat, run_summary(record)));
  for (const std::string& tenant : record.gpu.tenants) runner.report_progress("warning: " + tenant);
}

bool Sweep::allows_other_code() const {
  return std::ranges::count(file_.allow, "code") > 0;
}

/// With `may_have_outputs`, the files that a run has written are first dropped from the code.
std::vector<std::string> Sweep::edited_files(bool may_have_outputs) {
  if (allows_other_code() || !file_.code) return {};
  CodeSnapshot& code = file_.code->code;
  const std::size_t count_before = code.files.size();
  if (may_have_outputs) forget_outputs(code);
  // A Slurm task does not hold the folder's lock, so it must not write the sweep's file.
  if (lock_ && code.files.size() < count_before) write_sweep_file(folder, file_);
  return changed_files(code);
}

bool Sweep::is_finished(const ScheduledRun& run, bool retry) const {
  if (folder.empty() || !is_record(folder + run.folder())) return false;
  const RunStatus status = read_record(folder + run.folder()).status;
  if (retry) return status == RunStatus::kPass;
  return status != RunStatus::kBlocked;
}

std::vector<std::size_t> Sweep::unfinished(bool retry) const {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < schedule.size(); ++i) {
    if (!is_finished(schedule[i], retry)) positions.push_back(i);
  }
  return positions;
}

std::size_t Sweep::count_runs_without_record() const {
  std::size_t count = 0;
  for (const ScheduledRun& run : schedule) {
    if (!is_record(folder + run.folder())) ++count;
  }
  return count;
}

bool Sweep::has_passed_run() const {
  return unfinished(/*retry=*/true).size() < schedule.size();
}

std::vector<std::string> Sweep::former_points() const {
  std::vector<std::string> names;
  for (const auto& [name, fingerprint] : stored_fingerprints()) {
    const bool is_in_plan = std::ranges::count(points, name, &SweepPoint::folder) > 0;
    if (!is_in_plan && fs::exists(folder + "/" + name)) names.push_back(name);
  }
  return names;
}

std::string Sweep::fingerprint() const {
  std::string text = std::to_string(plan.repeats);
  for (const SweepPoint& point : points) text += point.folder + point.fingerprint;
  return fingerprint_of(text);
}

}  // namespace laptime
