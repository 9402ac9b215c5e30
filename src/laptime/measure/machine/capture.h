// Describes this machine: its hardware, its software's versions, and the git commit.
#pragma once

#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/measure/machine/python.h"
#include "laptime/model/machine/environment.h"

namespace laptime {

/// Describes this machine, the repository that `folder` is in, and the packages of `python`.
Environment capture_environment(const GpuProbe& probe, const Variables& variables,
                                const std::string& folder, PythonInterpreter& python);

/// The same, for a caller that has no other use for the interpreter.
Environment capture_environment(const GpuProbe& probe, const Variables& variables,
                                const std::string& folder, const std::string& python = "python3");

std::string host_name();

/// Returns the commit that is checked out, or "" if `folder` is in no git repository.
std::string commit_of(const std::string& folder);

}  // namespace laptime
