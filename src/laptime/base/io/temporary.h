// Files and folders under TMPDIR, for what must be on disk for a while.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "laptime/base/io/descriptor.h"

namespace laptime {

class Source;

/// The temporary folder is missing or full. This is no Error, since an Error is taken for a fault
/// of the input, and the command would go on without that input.
class TemporaryFileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file that has no name, so that nothing is left of it however the process ends.
class TemporaryFile {
 public:
  TemporaryFile();

  void read(std::uint64_t offset, std::span<char> bytes) const;
  void write(std::uint64_t offset, std::string_view bytes) const;

 private:
  Descriptor file_;
};

/// A folder for another program to write in. It is removed, with all that it holds, when this is
/// destroyed.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] std::string path(const std::string& name) const { return root_ + "/" + name; }
  /// Writes the rest of `source` to a new file.
  void store(const std::string& name, Source& source) const;

 private:
  std::string root_;
};

}  // namespace laptime
