// Walks the fields of a protobuf message that is too large to hold in memory.
#pragma once

#include "laptime/base/io/seekable.h"

namespace laptime::xplane {

/// Bytes of a file.
struct Extent {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

struct FileField {
  std::uint32_t tag = 0;
  std::int64_t number = 0;
  Extent bytes;  ///< They may go on beyond a file that was cut.
};

class FieldWalk {
 public:
  FieldWalk(Seekable& file, Extent message) : file_(file), at_(message.start), end_(message.end) {}

  /// Nothing at the end of the message. Throws Damage at a cut, or where the bytes are no field.
  std::optional<FileField> next();

 private:
  Seekable& file_;
  std::uint64_t at_;
  std::uint64_t end_;
};

/// They are valid until the file is next read. Throws Damage if they are cut off.
std::string_view read_extent(Seekable& file, Extent bytes);

}  // namespace laptime::xplane
