// Stands in for the commands that measure, which `make demo` leaves out so as to build quickly.
#include "laptime/base/error.h"
#include "laptime/commands/command.h"

namespace laptime::cli {
namespace {

Command left_out(const std::string& name) {
  Command command;
  command.name = name;
  command.summary = "Not in the demo's build. `make` builds the whole of laptime.";
  command.examples = "  make\n  build/laptime " + name + " --help";
  command.run = [name](const std::vector<std::string>& /*paths*/) -> Exit {
    throw Error("the demo's build has no '" + name + "'; run `make`, and use build/laptime");
  };
  return command;
}

}  // namespace

Command bench_command(const Host& /*host*/) {
  return left_out("bench");
}

Command bisect_command(const Host& /*host*/) {
  return left_out("bisect");
}

Command env_command(const Host& /*host*/) {
  return left_out("env");
}

Command load_command(const Host& /*host*/) {
  return left_out("load");
}

Command run_command(const Host& /*host*/) {
  return left_out("run");
}

Command sweep_command(const Host& /*host*/) {
  return left_out("sweep");
}

}  // namespace laptime::cli
