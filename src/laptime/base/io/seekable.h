// Bytes in any order, for formats that cannot be read from front to back.
#pragma once

#include "laptime/base/io/source.h"

namespace laptime {

class Descriptor;
class TemporaryFolder;

/// A plain file is read in place. Any other stream is first kept in memory or, if it is large, in a
/// temporary file.
class Seekable {
 public:
  explicit Seekable(Source& source);
  Seekable(const Seekable&) = delete;
  Seekable& operator=(const Seekable&) = delete;
  ~Seekable();

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Fewer bytes only at the end. They are valid until the next call; near ones cost little.
  std::string_view read(std::uint64_t offset, std::size_t count);

  /// The same, but what `read` gave stays valid.
  [[nodiscard]] std::string copy(std::uint64_t offset, std::size_t count) const;

  /// Empty if the bytes are in memory.
  [[nodiscard]] const std::string& file() const { return path_; }

 private:
  void fill(std::string& bytes, std::uint64_t offset) const;

  std::unique_ptr<TemporaryFolder> folder_;
  std::string path_;
  std::unique_ptr<Descriptor> file_;
  std::uint64_t size_ = 0;
  std::string window_;
  std::uint64_t window_start_ = 0;
};

}  // namespace laptime
