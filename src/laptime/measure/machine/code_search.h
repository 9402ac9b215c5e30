// Finds the files that are a command's code, without running the command.
//
// The code is the source in the command's folder and in its git repository, and whatever the
// command names; then whatever those files name, as an import, a `source` or an `open` does.
#pragma once

#include <string>
#include <vector>

#include "laptime/measure/machine/code_files.h"
#include "laptime/measure/machine/python.h"
#include "laptime/model/machine/code.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

struct CodeSearch {
  std::string directory;           ///< The absolute path of the folder that the command runs in.
  std::vector<std::string> words;  ///< The command's words, and the values of variables set for it.
  Variables variables;             ///< The command's whole environment.
};

/// The packages of `python` count too, where the code imports them.
CodeSnapshot find_code(const CodeSearch& search, PythonInterpreter& python);

}  // namespace laptime
