// Runs a command, and writes its record.
#pragma once

#include "laptime/base/secrets/redact.h"
#include "laptime/measure/run/code_watch.h"
#include "laptime/measure/run/gpu_claim.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/measure/run/spec.h"

namespace laptime {

class Runner {
 public:
  /// With `echo`, commands' output goes to standard error too.
  Runner(Say say, bool echo);

  /// A command that fails is a record like any other. `folder` must be absolute, and empty or
  /// absent. Throws if the record cannot be written, and Interrupted; the folder is then no record,
  /// unless `keep_interrupted`.
  RunRecord run(RunSpec spec, const std::string& folder, bool keep_interrupted = false);

  void say(const std::string& line) const { say_(line); }

 private:
  Environment environment_for(const RunSpec& spec, const Variables& variables);

  InterruptGuard guard_;
  Say say_;
  bool echo_;
  Warnings warnings_;
  GpuProbe probe_;
  CodeWatch code_;
  std::map<std::string, Environment> by_python_;
};

/// The command's own, if it is one, or else the first on its PATH.
std::string python_of(const RunSpec& spec, const Variables& variables);

Secrets secrets_of(const RunSpec& spec, const Variables& variables);

/// Makes `path`, and gives it as an absolute path. Throws if it holds anything.
std::string make_empty_folder(const std::string& path);
std::string absolute_path(const std::string& path);

/// "pass, 1.2 s, 35 ms per step"
std::string run_summary(const RunRecord& record);

}  // namespace laptime
