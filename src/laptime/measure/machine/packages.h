// The packages that a Python interpreter has installed.
#pragma once

#include <string>
#include <vector>

namespace laptime {

struct InstalledPackage {
  std::vector<std::string> modules;  ///< The names that import it.
  std::string manifest;              ///< A file that changes whenever the package is replaced.
  std::string project;               ///< Its folder, if it is installed as editable.
};

/// It imports none of them. Gives none if `python` cannot be run.
std::vector<InstalledPackage> installed_packages(const std::string& python);

}  // namespace laptime
