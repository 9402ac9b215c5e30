// Reads files of variables: a script of exports, a .env file, or what `env` printed. None is run.
#pragma once

#include "laptime/base/warning.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

/// `$NAME` is taken from earlier lines, or else from `inherited`. Throws, naming the file and the
/// line, for anything that only a shell could do.
VariableChanges read_env_file(const std::string& path, const Variables& inherited,
                              Warnings& warnings);

}  // namespace laptime
