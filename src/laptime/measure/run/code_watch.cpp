#include "laptime/measure/run/code_watch.h"

#include <re2/re2.h>

#include <set>

#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/ingest/result_files.h"
#include "laptime/measure/run/runner.h"

namespace laptime {
namespace {

/// The code of a server, a container or another host cannot be seen from here.
bool runs_elsewhere(const RunSpec& spec, const RunRecord& record) {
  static const RE2 sign(
      R"(https?://|--host\b|(^|[\s/'])(ssh|docker|podman|kubectl|singularity|apptainer|gcloud)\s)");
  if (RE2::PartialMatch(shell_line(spec.command), sign)) return true;
  Warnings unread;
  return std::ranges::any_of(load_result_files(written_by_command(record), unread), &Run::serves);
}

}  // namespace

Code code_of(std::span<const RunSpec> specs) {
  std::set<std::string> words;
  for (const RunSpec& spec : specs) {
    words.insert(spec.command.begin(), spec.command.end());
    if (spec.server) words.insert(spec.server->command.begin(), spec.server->command.end());
    for (const auto& [name, value] : spec.changes) words.insert(value.value_or(""));
  }
  words.erase("");
  const Variables variables = changed(own_variables(), specs[0].changes);
  return find_code({absolute_path(specs[0].directory),
                    {words.begin(), words.end()},
                    variables,
                    python_of(specs[0], variables)});
}

void CodeWatch::before_run(const RunSpec& spec) {
  if (code_) return;
  code_ = code_of({&spec, 1});
  fingerprint_.clear();
}

void CodeWatch::after_run(const RunSpec& spec, RunRecord& record) {
  // What an earlier repeat left alone is no output.
  if (!spec.is_warm || fingerprint_.empty()) forget_outputs(*code_);
  const std::vector<std::string> edited = changed_files(*code_);
  if (!edited.empty()) {
    record.code = unique_fingerprint();
    record.warnings.push_back(
        {"code-changed", list_in_words(edited, 4) + " changed while it ran, so it is no repeat"});
    code_.reset();
    return;
  }
  if (fingerprint_.empty()) {
    const bool is_known = code_->is_complete && !runs_elsewhere(spec, record);
    fingerprint_ = is_known ? code_->fingerprint() : unique_fingerprint();
  }
  record.code = fingerprint_;
}

}  // namespace laptime
