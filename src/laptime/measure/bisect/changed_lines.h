// Picks the lines of a commit that the causes of its slowdown point at.
#pragma once

#include "laptime/base/io/git.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/explain/diff.h"

namespace laptime {

struct ChangedLines {
  std::string path;
  int line = 0;                    ///< Where they begin, in the file as it is afterwards.
  std::vector<std::string> lines;  ///< As in a patch, each after "-" or "+". None holds a secret.
  /// What the trace names there: a function, a module or an operator. It is empty if nothing.
  std::string named;
};

/// Returns a few of the changes from `before` to `after`: those that `why` points at most clearly,
/// or else the first that are in code. `why` may be null.
std::vector<ChangedLines> changed_lines(const Repository& repository, const std::string& before,
                                        const std::string& after, const Diff* why,
                                        const Secrets& secrets);

}  // namespace laptime
