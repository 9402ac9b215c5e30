// A private folder for what must be on disk for a while.
#pragma once

#include <string>

#include "laptime/base/io/source.h"

namespace laptime {

/// A folder under TMPDIR that is removed, with all that it holds, when this is destroyed.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] std::string path(const std::string& name) const { return root_ + "/" + name; }
  /// Writes `head` and the rest of `source` to a new file, and returns its path.
  std::string store(const std::string& name, std::string_view head, Source& source) const;

 private:
  std::string root_;
};

}  // namespace laptime
