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

#include "laptime/machine/variables.h"

namespace laptime {

struct CodeFile {
  std::string hash;
  /// Any other file may turn out to be one that the command writes, such as a result or a binary.
  bool is_source = false;
  // Not stored:
  bool is_named = false;  ///< By the command itself.
  bool is_used = false;   ///< The command names it, or a file that is used does.
  std::filesystem::file_time_type modified;
};

struct Code {
  std::string directory;
  std::map<std::string, CodeFile> files;  ///< By their paths, as seen from `directory`.
  bool is_complete = true;                ///< False if there were too many files to look at.

  [[nodiscard]] std::string fingerprint() const;

  /// Those whose content is no longer what it was.
  [[nodiscard]] std::vector<std::string> changed_files() const;

  /// Call it after a run. A file that is no source, and was written meanwhile, is its output.
  void forget_outputs();
};

struct CodeSearch {
  std::string directory;           ///< Absolute.
  std::vector<std::string> words;  ///< Of commands, and the values of variables set for them.
  Variables variables;
  std::string python;  ///< Its packages count too, where the code imports them.
};

Code find_code(const CodeSearch& search);

/// A fingerprint that no other has, for code that cannot be shown to be the same as any other.
std::string unique_fingerprint();

}  // namespace laptime
