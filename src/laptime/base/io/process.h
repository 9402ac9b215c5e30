// Running another program, with no shell between.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

/// Looks `arguments[0]` up on the PATH and waits for it. It has no input, and all its output goes
/// to the new file `log`. Gives its exit status, or 128 plus a signal; nothing if it is not there.
std::optional<int> run_program(std::vector<std::string> arguments, const std::string& log);

struct ProgramOutput {
  int status = 0;
  std::string text;  ///< Its standard output; if it failed, then its standard error too.
};

/// The same, but it keeps the output, and kills a program that takes longer than `patience`.
std::optional<ProgramOutput> capture_program(std::vector<std::string> arguments, Nanos patience);

/// The path that starts this program again.
std::string own_program();

/// Pointers into `words` and then a null one, as exec wants them.
std::vector<char*> word_pointers(std::vector<std::string>& words);

/// What waitpid gave, as a shell reports it.
int shell_status(int wait_status);

}  // namespace laptime
