#include "laptime/measure/run/code_watch.h"

#include <re2/re2.h>

#include <set>

#include "laptime/base/check.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/ingest/result_files.h"
#include "laptime/measure/machine/uncommitted.h"
#include "laptime/measure/run/runner.h"

namespace laptime {
namespace {

/// Whether the command uses a server, a container or another host, whose code cannot be seen here.
bool runs_elsewhere(const RunSpec& spec, const RunRecord& record) {
  static const RE2 remote_use(
      R"(https?://|--host\b|(^|[\s/'])(ssh|docker|podman|kubectl|singularity|apptainer|gcloud)\s)");
  if (RE2::PartialMatch(shell_join(spec.command), remote_use)) return true;
  Warnings ignored;
  return std::ranges::any_of(read_result_files(written_by_command(record), ignored), &Run::serves);
}

}  // namespace

CodeSnapshot code_of(std::span<const RunSpec> specs, PythonInterpreter& python) {
  CHECK(!specs.empty());
  std::set<std::string> words;
  for (const RunSpec& spec : specs) {
    words.insert(spec.command.begin(), spec.command.end());
    if (spec.server) words.insert(spec.server->command.begin(), spec.server->command.end());
    for (const auto& [name, value] : spec.changes) words.insert(value.value_or(""));
  }
  words.erase("");
  return find_code({.directory = absolute_path(specs[0].directory),
                    .words = {words.begin(), words.end()},
                    .variables = changed(current_variables(), specs[0].changes)},
                   python);
}

void CodeWatch::before_run(const RunSpec& spec, PythonInterpreter& python) {
  if (code_) return;
  code_ = code_of({&spec, 1}, python);
  fingerprint_.clear();
}

void CodeWatch::after_run(const RunSpec& spec, RunRecord& record) {
  CodeSnapshot& code = code_.value();
  // A file that an earlier repeat left alone is not an output, so a change to it now is an edit.
  if (!spec.is_warm || fingerprint_.empty()) forget_outputs(code);
  const std::vector<std::string> edited = changed_files(code);
  if (!edited.empty()) {
    record.code = unique_fingerprint();
    record.warnings.push_back({"code-changed", list_in_words(edited, kMaxFilesNamed) +
                                                   " changed while it ran, so it is no repeat"});
    code_.reset();
    return;
  }
  if (fingerprint_.empty()) {
    const bool is_known = code.is_complete && !runs_elsewhere(spec, record);
    fingerprint_ = is_known ? code.fingerprint() : unique_fingerprint();
    if (!record.environment.commit.empty()) uncommitted_ = uncommitted_code(code);
  }
  record.code = fingerprint_;
  record.uncommitted_code = uncommitted_;
}

}  // namespace laptime
