// Runs the tools that describe a machine, such as nvcc.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laptime/base/io/process.h"

namespace laptime {

/// A tool takes seconds on a network file system or a large node. Beyond this it is taken to hang,
/// as nvidia-smi does with a broken driver.
constexpr Nanos kToolTimeout = 20s;

/// Returns the tool's standard output, or nothing if the tool is not installed or fails.
inline std::optional<std::string> tool_output(std::vector<std::string> command) {
  std::optional<ProgramOutput> output = capture_program(std::move(command), kToolTimeout);
  if (!output || output->status != 0) return std::nullopt;
  return std::move(output->text);
}

}  // namespace laptime
