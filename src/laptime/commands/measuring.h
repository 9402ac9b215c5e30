// What the commands that run other programs share.
#pragma once

#include "laptime/commands/command.h"
#include "laptime/measure/run/runner.h"

namespace laptime::cli {

/// --timeout, --devices, --no-trace and --pattern.
void declare_measuring(std::vector<Option>& options, RunSpec& spec);

/// "NAME=value". Throws for anything else.
std::pair<std::string, std::string> parse_assignment(const std::string& text);

/// The words after `--`, or else all that are no options.
std::vector<std::string> command_among(const std::vector<std::string>& after_dashes,
                                       const std::vector<std::string>& others);

/// Progress, on standard error. Runs take minutes, so it is written even where that is no terminal.
void say_progress(const std::string& line);

}  // namespace laptime::cli
