// Says in each record which code ran, so that only runs of the same code count as repeats.
#pragma once

#include <optional>
#include <span>

#include "laptime/measure/machine/code_search.h"
#include "laptime/measure/run/spec.h"
#include "laptime/model/record/record.h"

namespace laptime {

/// The code of all these, which run in one directory.
Code code_of(std::span<const RunSpec> specs);

/// For the runs of one `run` or `bisect`.
class CodeWatch {
 public:
  void before_run(const RunSpec& spec);

  /// A run during which the code changed is no repeat of any other.
  void after_run(const RunSpec& spec, RunRecord& record);

 private:
  std::optional<Code> code_;
  std::string fingerprint_;  // known once a run has shown which files are outputs
};

}  // namespace laptime
