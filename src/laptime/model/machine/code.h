// The files that are a command's code.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace laptime {

/// Git's id for the content of each file, by its path from the top of the repository. The id of a
/// file that was deleted is empty.
using FileVersions = std::map<std::string, std::string>;

struct SnapshotFile {
  std::string hash;
  /// A file that is not source may turn out to be one that the command writes, such as a result or
  /// a binary.
  bool is_source = false;
  // The members below are not stored.
  bool is_named = false;  ///< The command itself names the file.
  bool is_used = false;   ///< The command names the file, or a file that is used does.
  std::filesystem::file_time_type modified;
};

struct CodeSnapshot {
  std::string directory;
  std::map<std::string, SnapshotFile> files;  ///< By their paths, as seen from `directory`.
  bool is_complete = true;                    ///< False if there were too many files to look at.

  [[nodiscard]] std::string fingerprint() const;
};

}  // namespace laptime
