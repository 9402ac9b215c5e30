// Asks a Python interpreter what it has installed, without importing any package.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace laptime {

struct InstalledPackage {
  std::vector<std::string> modules;  ///< The names by which it is imported.
  std::string manifest;              ///< A file that changes whenever the package is replaced.
  std::string project;               ///< Its source folder, if it is installed as editable.
};

struct PythonInstallation {
  /// By package name, in lower case and with "-" for "_". The interpreter's own is "python".
  std::map<std::string, std::string> versions;
  std::vector<InstalledPackage> packages;
};

class PythonInterpreter {
 public:
  explicit PythonInterpreter(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Only the first call starts the interpreter. The answer is empty if it is not installed.
  const PythonInstallation& installation();

 private:
  std::string path_;
  std::optional<PythonInstallation> installation_;
};

}  // namespace laptime
