// Which files are a command's code, and whether they have changed.
//
// Nothing is run to find out. The code is the source in the command's folder and in its git
// repository, and whatever the command names; then whatever those name, as an import, a `source`
// or an `open` does.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "laptime/model/machine/code.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

struct CodeSearch {
  std::string directory;           ///< Absolute.
  std::vector<std::string> words;  ///< Of commands, and the values of variables set for them.
  Variables variables;
  std::string python;  ///< Its packages count too, where the code imports them.
};

Code find_code(const CodeSearch& search);

/// Those whose content is no longer what it was.
std::vector<std::string> changed_files(const Code& code);

/// Call it after a run. A file that is no source, and was written meanwhile, is its output.
void forget_outputs(Code& code);

/// A fingerprint that no other has, for code that cannot be shown to be the same as any other.
std::string unique_fingerprint();

}  // namespace laptime
