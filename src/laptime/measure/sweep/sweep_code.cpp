#include "laptime/measure/sweep/sweep_code.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/io/git.h"
#include "laptime/base/io/output.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/ingest/records.h"
#include "laptime/measure/machine/capture.h"
#include "laptime/measure/machine/code_search.h"
#include "laptime/measure/run/code_watch.h"
#include "laptime/measure/run/runner.h"
#include "laptime/model/machine/environment.h"

namespace laptime {
namespace {

CodeSnapshot code_of_points(const Plan& plan, std::span<const SweepPoint> points) {
  std::vector<RunSpec> specs;
  for (const SweepPoint& point : points) specs.push_back(spec_of(plan, point));
  PythonInterpreter python = python_of(specs.at(0));
  CodeSnapshot code = code_of(specs, python);
  // The plan is not code, because it may gain values and repeats. The parts of it that must not
  // change are in each point's fingerprint.
  std::erase_if(code.files, [&](const auto& file) {
    return is_same_file(std::filesystem::path(code.directory) / file.first, plan.path);
  });
  return code;
}

/// Returns new source files that the points which have passed would now use, as through an optional
/// import. Only files written since their last run count: the runs may have written older ones.
std::vector<std::string> added_source(const Plan& plan, std::span<const SweepPoint> points,
                                      const CodeSnapshot& stored,
                                      std::span<const RunRecord> passed) {
  std::set<std::string> labels;
  auto last_run = std::filesystem::file_time_type::min();
  for (const RunRecord& record : passed) {
    if (record.point) labels.insert(record.point->label);
    last_run = std::max(last_run, std::filesystem::last_write_time(record.path + kRecordFile));
  }
  std::vector<SweepPoint> measured;
  for (const SweepPoint& point : points) {
    if (labels.contains(point.name.label)) measured.push_back(point);
  }
  std::vector<std::string> added;
  if (measured.empty()) return added;
  const CodeSnapshot code = code_of_points(plan, measured);
  for (const auto& [path, file] : code.files) {
    if (file.is_used && file.is_source && file.modified > last_run &&
        !stored.files.contains(path)) {
      added.push_back(path);
    }
  }
  return added;
}

/// Whether `shown` is `text` with some parts redacted, or none.
bool is_redaction_of(std::string_view shown, std::string_view text) {
  std::string pattern = "(?s)";
  for (std::string_view mark = first_redaction(shown); !mark.empty();
       mark = first_redaction(shown)) {
    const std::size_t start = shown.find(mark);
    pattern += RE2::QuoteMeta(shown.substr(0, start)) + ".*";
    shown.remove_prefix(start + mark.size());
  }
  return RE2::FullMatch(text, RE2(pattern + RE2::QuoteMeta(shown), RE2::Latin1));
}

}  // namespace

SweepCode code_to_resume_with(const Plan& plan, std::span<const SweepPoint> points,
                              std::optional<SweepCode> stored, std::span<const RunRecord> passed,
                              bool may_change) {
  CodeSnapshot now = code_of_points(plan, points);
  if (!stored || passed.empty()) {
    // Records of release 0.1 have no fingerprint of their code, so only their commit can be
    // checked.
    const std::string commit = commit_of(now.directory);
    for (const RunRecord& record : passed) {
      const std::string& earlier = record.environment.commit;
      if (may_change || commit.empty() || earlier.empty() || commit == earlier) continue;
      refuse_changed_code(plan, {"the commit, which was " + short_commit(earlier) + ","});
    }
    return {now.fingerprint(), std::move(now)};
  }
  if (may_change) return {stored->fingerprint, std::move(now)};
  stored->code.directory = now.directory;
  refuse_changed_code(plan, changed_files(stored->code));
  refuse_changed_code(plan, added_source(plan, points, stored->code, passed));
  // New points may bring their own files. Any other new file may be an output of the old ones.
  for (const auto& [path, file] : now.files) {
    if (file.is_named && file.is_source) stored->code.files.emplace(path, file);
  }
  return std::move(*stored);
}

void refuse_changed_code(const Plan& plan, const std::vector<std::string>& changed) {
  if (changed.empty()) return;
  throw Error(fmt::format(
      "{}: its code has changed since the sweep began: {} {} not the same; undo that, "
      "name a new folder, or pass --allow code if it does not bear on speed",
      plan.path, list_in_words(changed, kMaxFilesNamed), changed.size() == 1 ? "is" : "are"));
}

bool ran_same_point(const RunRecord& record, const Plan& plan, const SweepPoint& point) {
  const RunSpec spec = spec_of(plan, point);
  const Variables variables = normalised_variables(record);
  const auto is_as_recorded = [&](const auto& change) {
    if (change.first == kPortVariable) return true;
    const std::optional<std::string> recorded = value_in(variables, change.first);
    const std::optional<std::string>& planned = change.second;
    if (!recorded || !planned) return !recorded && !planned;
    return is_redaction_of(*recorded, *planned);
  };
  const std::vector<std::string> server = spec.server_command();
  const bool moved = !std::filesystem::exists(record.directory);
  return record.code.empty() && record.pattern == spec.pattern && record.devices == spec.devices &&
         (moved || is_same_file(record.directory, spec.directory)) &&
         std::ranges::equal(normalised_words(record, record.command), spec.command,
                            is_redaction_of) &&
         std::ranges::equal(normalised_words(record, record.server), server, is_redaction_of) &&
         std::ranges::all_of(spec.changes, is_as_recorded);
}

}  // namespace laptime
