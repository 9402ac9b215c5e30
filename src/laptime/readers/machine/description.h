// Reads a description of a machine, from whichever tool wrote it.
#pragma once

#include "laptime/model/machine/environment.h"

namespace laptime {

/// Reads the text of PyTorch's or vLLM's collect_env.
Environment read_collect_env(std::string_view text, Warnings& warnings);

/// Reads collect_env's text, a GPU tool's output, or laptime's own JSON. Throws for anything else.
Environment read_environment(std::string_view text, Warnings& warnings);

}  // namespace laptime
