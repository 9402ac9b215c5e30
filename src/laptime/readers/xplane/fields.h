// Walks the fields of a protobuf message that is too large to hold in memory.
#pragma once

#include "laptime/base/error.h"
#include "laptime/base/io/seekable.h"

namespace laptime::xplane {

/// A range of bytes in a file.
struct Extent {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

struct FileField {
  std::uint32_t tag = 0;
  std::int64_t number = 0;
  Extent bytes;  ///< The range may reach beyond the end of a truncated file.
};

class FieldReader {
 public:
  FieldReader(Seekable& file, Extent message)
      : file_(file), at_(message.start), end_(message.end) {}

  /// Returns nothing at the end of the message. Throws DamagedInput if the file is truncated, or
  /// the bytes are not a field.
  std::optional<FileField> next();

  /// Calls `visit` with the bytes of each next field while it is a message with this tag, which is
  /// below 16. That is much quicker than `next`, to which it leaves any field that is large or
  /// damaged. `visit` must not call the file's `read`.
  void read_run(std::uint32_t tag, auto&& visit) {
    const char key = static_cast<char>(tag << 3U | 2U);
    for (bool more = true; more;) {
      const std::string_view block = file_.read(at_, std::min(end_ - at_, kBlockBytes));
      std::string_view rest = block;
      while (const std::optional<std::string_view> message = take_message(rest, key)) {
        visit(*message);
      }
      at_ += block.size() - rest.size();
      more = rest.size() < block.size() && rest.size() < kMaxRunField;
    }
  }

 private:
  static constexpr std::uint64_t kBlockBytes = 128 << 10;
  static constexpr std::size_t kMaxRunField = 3 + (1 << 14);  // a key, and a size of two bytes

  static std::optional<std::string_view> take_message(std::string_view& bytes, char key) {
    if (bytes.size() < 3 || bytes[0] != key) return std::nullopt;
    std::size_t size = static_cast<std::uint8_t>(bytes[1]);
    std::size_t header = 2;
    if (size >= 0x80) {
      const std::size_t high = static_cast<std::uint8_t>(bytes[header++]);
      if (high >= 0x80) return std::nullopt;
      size = (size & 0x7FU) | high << 7U;
    }
    if (header + size > bytes.size()) return std::nullopt;
    const std::string_view message(bytes.data() + header, size);
    bytes.remove_prefix(header + size);
    return message;
  }

  Seekable& file_;
  std::uint64_t at_;
  std::uint64_t end_;
};

/// Returns bytes that are valid until the file is next read. Throws DamagedInput if the file ends
/// before they do.
std::string_view read_extent(Seekable& file, Extent bytes);

/// Returns the error for bytes at `offset` that are not valid protobuf.
DamagedInput corrupt_protobuf(std::uint64_t offset);

}  // namespace laptime::xplane
