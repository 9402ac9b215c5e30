// Walks the fields of a protobuf message that is too large to hold in memory.
#pragma once

#include <vector>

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

/// Messages that follow one another in a file.
struct MessageRun {
  static constexpr std::size_t kMaxMessages = 512;

  std::string bytes;
  std::vector<std::string_view> messages;  ///< Parts of `bytes`.
};

class FieldReader {
 public:
  FieldReader(Seekable& file, Extent message)
      : file_(file), at_(message.start), end_(message.end) {}

  /// Returns nothing at the end of the message. Throws DamagedInput if the file is truncated, or
  /// the bytes are not a field.
  std::optional<FileField> next();

  /// Fills `run` with the next few fields, while they are messages with this tag, which is
  /// below 16. That is much quicker than `next`, to which it leaves any field that is large or
  /// damaged. Returns false if there are none.
  bool next_run(std::uint32_t tag, MessageRun& run);

 private:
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
