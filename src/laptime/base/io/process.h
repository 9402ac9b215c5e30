// Starts other programs, without a shell. Every program that laptime runs goes through `spawn`.
//
// Boost.Process is not used. `capture_program` written with it (1.74, GCC 12, -O2) takes 15 s to
// compile, where this whole module takes 3 s, and it needs Boost.Filesystem at run time. It also
// has no parent-death signal and no subreaper, so the system calls here and in
// measure/run/supervisor would stay.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

struct SpawnOptions {
  int output = -1;  ///< The descriptor that becomes the program's standard output.
  int errors = -1;  ///< The descriptor that becomes its standard error.
  /// Gives the program a process group of its own, and has it killed when the calling thread ends.
  bool is_supervised = false;
};

struct SpawnResult {
  pid_t pid = 0;
  int error = 0;  ///< The errno that kept the program from starting, or 0 if it started.
};

/// Looks `command[0]` up on the PATH and starts it, with empty input and no signal blocked.
SpawnResult spawn(std::vector<std::string> command, const SpawnOptions& options);

/// A shell reports a process that a signal ended as this plus the signal's number.
constexpr int kSignalStatusBase = 128;

/// Converts a status from waitpid to the one that a shell would report.
int shell_status(int wait_status);

/// Runs a program to its end, with all of its output going to the new file `log`. Returns its
/// shell status, or nothing if the program is not installed.
std::optional<int> run_program(std::vector<std::string> command, const std::string& log);

struct ProgramOutput {
  int status = 0;    ///< As a shell reports it.
  std::string text;  ///< The standard output, followed by the standard error if the program failed.
};

/// Runs a program and returns its output, or nothing if the program is not installed. A program
/// that takes longer than `timeout` is killed.
std::optional<ProgramOutput> capture_program(std::vector<std::string> command, Nanos timeout);

/// Returns the path that starts laptime itself again.
std::string current_executable();

}  // namespace laptime
