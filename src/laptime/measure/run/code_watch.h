// Puts a fingerprint of the code in each record, so that only runs of the same code are repeats.
#pragma once

#include <optional>
#include <span>

#include "laptime/measure/machine/code_search.h"
#include "laptime/measure/run/spec.h"
#include "laptime/model/record/record.h"

namespace laptime {

/// A message about changed code names this many files, and counts the rest.
constexpr std::size_t kMaxFilesNamed = 4;

/// Finds the code of all `specs`, which must not be empty and must share their directory.
CodeSnapshot code_of(std::span<const RunSpec> specs, PythonInterpreter& python);

/// Watches the code across the runs of one `laptime run` or `laptime bisect`.
class CodeWatch {
 public:
  void before_run(const RunSpec& spec, PythonInterpreter& python);

  /// Sets the record's fingerprint, and its uncommitted code. If the code changed during the run,
  /// no other record gets it.
  void after_run(const RunSpec& spec, RunRecord& record);

 private:
  std::optional<CodeSnapshot> code_;
  std::string fingerprint_;  // empty until a run has shown which files are outputs
  std::optional<FileVersions> uncommitted_;
};

}  // namespace laptime
