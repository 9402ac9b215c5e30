// The options and the progress messages of the commands that run other programs.
#pragma once

#include "laptime/commands/command.h"
#include "laptime/measure/run/runner.h"

namespace laptime::cli {

/// Adds --timeout, --devices, --no-trace and --pattern, which write into `spec`.
void declare_run_options(std::vector<Option>& options, RunSpec& spec);

/// Splits "NAME=value" into the name and the value. Throws for anything else.
std::pair<std::string, std::string> parse_assignment(const std::string& text);

/// Returns the words after `--`, or else the `others`, which are the arguments that are not
/// options. Throws if there are both.
std::vector<std::string> command_from_arguments(const std::vector<std::string>& after_dashes,
                                                const std::vector<std::string>& others);

/// Prints a line of progress on standard error. Runs take minutes, so it does that even if standard
/// error is not a terminal.
void print_progress(const std::string& line);

}  // namespace laptime::cli
