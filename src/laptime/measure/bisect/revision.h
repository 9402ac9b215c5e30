// A state of the code that a search can run.
#pragma once

#include <vector>

#include "laptime/model/machine/code.h"

namespace laptime {

struct Revision {
  std::string commit;
  FileVersions uncommitted;  ///< What a record ran in place of the commit's own files.

  auto operator<=>(const Revision&) const = default;
};

/// Returns the files whose uncommitted versions differ.
inline std::vector<std::string> uncommitted_differences(const Revision& a, const Revision& b) {
  std::vector<std::string> paths;
  for (const auto& [path, version] : a.uncommitted) {
    if (!b.uncommitted.contains(path) || b.uncommitted.at(path) != version) paths.push_back(path);
  }
  for (const auto& entry : b.uncommitted) {
    if (!a.uncommitted.contains(entry.first)) paths.push_back(entry.first);
  }
  return paths;
}

}  // namespace laptime
