// Random access to a stream, for formats that cannot be read from front to back.
#pragma once

#include <span>

#include "laptime/base/io/source.h"

namespace laptime {

class Descriptor;
class TemporaryFile;

/// Reads a plain file in place. Any other stream is first copied into memory or, if it is large,
/// into a temporary file.
class Seekable {
 public:
  explicit Seekable(Source& source);
  Seekable(const Seekable&) = delete;
  Seekable& operator=(const Seekable&) = delete;
  ~Seekable();

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Returns `count` bytes from `offset`, or fewer at the end. They are valid until the next call.
  /// Reads that are near one another share a buffer, and so cost little.
  std::string_view read(std::uint64_t offset, std::size_t count);

  /// Returns the same bytes as `read`, but as a copy, so that the view from `read` stays valid.
  [[nodiscard]] std::string copy(std::uint64_t offset, std::size_t count) const;

  /// Copies bytes from `offset` into `bytes`, and returns how many there were.
  [[nodiscard]] std::size_t copy(std::uint64_t offset, std::span<char> bytes) const;

  /// Returns the path of a file that is read in place; otherwise it is empty.
  [[nodiscard]] const std::string& file() const { return path_; }

 private:
  void spill(Source& source);
  void fill(std::span<char> bytes, std::uint64_t offset) const;

  std::unique_ptr<TemporaryFile> unpacked_;
  std::string path_;
  std::unique_ptr<Descriptor> file_;
  std::uint64_t size_ = 0;
  std::string window_;
  std::uint64_t window_start_ = 0;
};

}  // namespace laptime
