#include "laptime/measure/sweep/sweep.h"

#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/hash.h"
#include "laptime/base/io/output.h"
#include "laptime/base/text.h"
#include "laptime/measure/machine/code_search.h"
#include "laptime/measure/run/readiness.h"
#include "laptime/measure/sweep/sweep_code.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// The keepers of a sweep that was killed hold its locks until its commands are gone.
constexpr int kTriesForLock = 30;

FileLock patient_lock(const std::string& path) {
  FileLock lock = try_lock(path);
  for (int i = 0; !lock && i < kTriesForLock; ++i) {
    pause_briefly();
    lock = try_lock(path);
  }
  return lock;
}

std::vector<RunRecord> passed_records(const std::string& point) {
  std::vector<RunRecord> records;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(point, absent)) {
    if (is_record(entry.path())) records.push_back(read_record(entry.path()));
  }
  std::erase_if(records, [](const RunRecord& record) { return !record.passed(); });
  return records;
}

/// What a process leaves if it is killed as it writes.
bool is_leftover(const fs::path& path) {
  const std::string name = path.filename();
  return strip_digits(name).ends_with(".tmp") &&
         (name.starts_with("sweep.json") || name.starts_with("report."));
}

/// A `yes` or `no` was passed as text while its list lacked the other, and always by release 0.1.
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

Sweep::Sweep(Plan its_plan, const std::string& its_folder)
    : plan(std::move(its_plan)),
      points(points_of(plan)),
      turns(schedule_of(points, plan.repeats)),
      folder(its_folder.empty() ? "" : absolute_path(its_folder)),
      warm_(points.size()) {
  if (!folder.empty()) static_cast<void>(checked_file());
}

SweepFile Sweep::checked_file() const {
  const std::optional<SweepFile> old = read_sweep_file(folder);
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (!old && !is_leftover(entry) && entry.path().filename() != ".lock" &&
        entry.path().filename() != "lost+found") {
      throw Error(folder + ": is not empty, and is no sweep's; name a new folder");
    }
  }
  SweepFile file = plan.comparison;
  file.runs = turns.size();
  if (old) {
    file.fingerprints = old->fingerprints;
    file.code = old->code;
  }
  for (const Turn& turn : turns) {
    std::string& known = file.fingerprints[turn.point->folder];
    const std::string before =
        old ? value_in(old->fingerprints, turn.point->folder).value_or("") : "";
    const auto ran_another = [&](const RunRecord& record) {
      return !old || old->code || !ran_same_point(record, plan, *turn.point);
    };
    if (turn.repeat == 1 && before != turn.point->fingerprint) {
      const std::vector<RunRecord> passed = passed_records(folder + "/" + turn.point->folder);
      if (const auto other = std::ranges::find_if(passed, ran_another); other != passed.end()) {
        throw Error(fmt::format(
            "{}: {} was measured with another command, directory, pattern, variables or devices "
            "than {} now gives; name a new folder{}",
            folder, turn.point->name.label, plan.path,
            advice_on_switches(plan, *turn.point, *other)));
      }
    }
    known = turn.point->fingerprint;
  }
  return file;
}

void Sweep::open(bool retry, bool allow_other_code) {
  make_folder(folder);
  lock_ = patient_lock(folder + "/.lock");
  if (!lock_) throw Error(folder + ": another sweep is running in it");
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_leftover(entry)) fs::remove(entry);
  }
  file_ = checked_file();
  if (allow_other_code && !allows_other_code()) file_.allow.emplace_back("code");
  std::vector<RunRecord> passed;
  std::vector<std::string> mended;
  for (const auto& [name, fingerprint] :
       read_sweep_file(folder).value_or(SweepFile{}).fingerprints) {
    const std::vector<RunRecord> records = passed_records(folder + "/" + name);
    passed.insert(passed.end(), records.begin(), records.end());
    if (records.empty() && file_.fingerprints.at(name) != fingerprint) mended.push_back(name);
  }
  if (!mended.empty() || !unfinished(retry).empty()) {
    file_.code = code_to_go_on_with(plan, points, file_.code, passed, allows_other_code());
  }
  // A point that never passed may have been mended in the plan, so its failures no longer stand.
  for (const std::string& name : mended) fs::remove_all(folder + "/" + name);
  write_sweep_file(folder, file_);
}

void Sweep::join() {
  file_ = read_sweep_file(folder).value_or(SweepFile{});
  if (!file_.code) throw Error(folder + ": no sweep has been begun in it");
  file_.code->code.directory = absolute_path(plan.common.directory);
}

bool Sweep::allows_other_code() const {
  return std::ranges::count(file_.allow, "code") > 0;
}

std::vector<std::string> Sweep::edited_files(bool may_have_outputs) {
  if (!file_.code || allows_other_code()) return {};
  Code& code = file_.code->code;
  const std::size_t before = code.files.size();
  if (may_have_outputs) forget_outputs(code);
  if (lock_ && code.files.size() < before) write_sweep_file(folder, file_);
  return changed_files(code);
}

void Sweep::check_code() {
  refuse_changed_code(plan, edited_files(true));
}

bool Sweep::is_finished(const Turn& turn, bool retry) const {
  if (folder.empty() || !is_record(folder + turn.folder())) return false;
  const RunStatus status = read_record(folder + turn.folder()).status;
  return retry ? status == RunStatus::kPass : status != RunStatus::kBlocked;
}

std::vector<std::size_t> Sweep::unfinished(bool retry) const {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < turns.size(); ++i) {
    if (!is_finished(turns[i], retry)) positions.push_back(i);
  }
  return positions;
}

void Sweep::take_turn(std::size_t position, bool retry, bool is_task, Runner& runner) {
  const Turn& turn = turns.at(position);
  const std::string place = folder + turn.folder();
  make_folder(folder + "/" + turn.point->folder);
  const FileLock lock =
      patient_lock(fmt::format("{}/{}/.{}.lock", folder, turn.point->folder, turn.repeat));
  if (!lock || is_finished(turn, retry)) return;
  if (is_task) check_code();
  fs::remove(place + kRecordFile);  // first, so that half a record is never taken for one
  fs::remove_all(place);
  const bool needs_port = spec_of(plan, *turn.point).changes.contains("LAPTIME_PORT");
  RunSpec spec = spec_of(plan, *turn.point, place, needs_port ? std::to_string(free_port()) : "");
  spec.is_warm = !is_task && warm_[turn.point->name.position];
  std::vector<std::string> edited;
  spec.note_code = [&, is_warm = spec.is_warm](RunRecord& record) {
    record.code = file_.code->fingerprint;
    edited = edited_files(!is_warm);  // what an earlier repeat left alone is no output
    if (edited.empty()) return;
    record.status = RunStatus::kBlocked;
    record.reason = list_in_words(edited, 4) + " changed while it ran";
  };
  const RunRecord record = runner.run(std::move(spec), place);
  refuse_changed_code(plan, edited);
  warm_[turn.point->name.position] = record.passed();
  runner.say(fmt::format("[{}/{}] {}, repeat {}: {}", position + 1, turns.size(),
                         turn.point->name.label, turn.repeat, run_summary(record)));
  for (const std::string& tenant : record.gpu.tenants) runner.say("warning: " + tenant);
}

std::vector<std::string> Sweep::former_points() const {
  std::vector<std::string> names;
  for (const auto& entry : read_sweep_file(folder).value_or(SweepFile{}).fingerprints) {
    if (std::ranges::count(points, entry.first, &SweepPoint::folder) == 0 &&
        fs::exists(folder + "/" + entry.first)) {
      names.push_back(entry.first);
    }
  }
  return names;
}

std::string Sweep::fingerprint() const {
  std::string text = std::to_string(plan.repeats);
  for (const SweepPoint& point : points) text += point.folder + point.fingerprint;
  return fingerprint_of(text);
}

}  // namespace laptime
