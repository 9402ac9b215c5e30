// Describes this machine.
#pragma once

#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/model/machine/environment.h"

namespace laptime {

/// This machine, the repository that `folder` is in, and the packages of the program `python`.
Environment capture_environment(const GpuProbe& probe, const Variables& variables,
                                const std::string& folder, const std::string& python = "python3");

/// Empty if `folder` is in no git repository.
std::string commit_of(const std::string& folder);

}  // namespace laptime
