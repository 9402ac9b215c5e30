// Runs a command, and writes its record.
#pragma once

#include "laptime/base/secrets/redact.h"
#include "laptime/measure/run/code_watch.h"
#include "laptime/measure/run/gpu_claim.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/measure/run/repro.h"
#include "laptime/measure/run/spec.h"

namespace laptime {

/// Makes any number of runs. It describes the machine only once, and holds an InterruptGuard.
class Runner {
 public:
  /// With `echo`, the commands' output also goes to standard error.
  Runner(ProgressCallback on_progress, bool echo);

  /// Writes the record into `folder`, which must be an absolute path, and empty or absent. A
  /// command that fails gets a record like any other. Throws if the record cannot be written. An
  /// interrupt throws Interrupted and leaves the folder without a record, unless
  /// `keep_interrupted`.
  RunRecord run(RunSpec spec, const std::string& folder, bool keep_interrupted = false);

  /// Runs `spec` into `folder`, or for several repeats into its subfolders 1, 2 and so on. After an
  /// interrupt, it returns the records so far. Their paths begin with `folder` as it is given.
  std::vector<RunRecord> run_repeats(RunSpec spec, const std::string& folder, int repeats);

  void report_progress(const std::string& line) const { on_progress_(line); }

 private:
  Environment environment_for(const RunSpec& spec, const Variables& variables,
                              PythonInterpreter& python);

  InterruptGuard guard_;
  ProgressCallback on_progress_;
  bool echo_;
  Warnings probe_warnings_;
  GpuProbe probe_;
  CodeWatch code_watch_;
  std::map<std::string, Environment> environments_;  // by the path of the Python interpreter
};

/// Returns the command's own program if that is Python, or else the first python3 on its PATH.
PythonInterpreter python_of(const RunSpec& spec);

/// Collects the secrets in the spec's commands and fields, and in `variables`.
Secrets secrets_of(const RunSpec& spec, const Variables& variables);

/// Makes the folder `path`, and returns its absolute path. Throws if it holds anything.
std::string make_empty_folder(const std::string& path);
std::string absolute_path(const std::string& path);

/// Returns a line such as "pass, 1.2 s, 35 ms per step".
std::string run_summary(const RunRecord& record);

}  // namespace laptime
