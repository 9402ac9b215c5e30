#include "laptime/readers/xplane/fields.h"

#include <fmt/format.h>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

#include "laptime/base/error.h"

namespace laptime::xplane {
namespace {

constexpr std::size_t kMaxHeaderBytes = 20;  // two varints

[[noreturn]] void throw_truncated(const Seekable& file) {
  throw DamagedInput("truncated", fmt::format("the file is cut short at byte {}", file.size()));
}

}  // namespace

DamagedInput corrupt_protobuf(std::uint64_t offset) {
  return {"corrupt-data", fmt::format("the protobuf is mangled at byte {}", offset)};
}

std::optional<FileField> FieldReader::next() {
  if (at_ == end_) return std::nullopt;
  const std::string_view header = file_.read(at_, kMaxHeaderBytes);
  const char* at = header.data();
  FileField field;
  std::uint64_t size = 0;
  try {
    const std::uint64_t key = protozero::decode_varint(&at, header.data() + header.size());
    field.tag = static_cast<std::uint32_t>(key >> 3U);
    switch (static_cast<protozero::pbf_wire_type>(key & 7U)) {
      case protozero::pbf_wire_type::varint:
        field.number =
            static_cast<std::int64_t>(protozero::decode_varint(&at, header.data() + header.size()));
        break;
      case protozero::pbf_wire_type::length_delimited:
        size = protozero::decode_varint(&at, header.data() + header.size());
        break;
      case protozero::pbf_wire_type::fixed64: size = 8; break;
      case protozero::pbf_wire_type::fixed32: size = 4; break;
      default: throw corrupt_protobuf(at_);
    }
  } catch (const protozero::end_of_buffer_exception&) {
    throw_truncated(file_);
  } catch (const protozero::exception&) {
    throw corrupt_protobuf(at_);
  }
  const std::uint64_t start = at_ + static_cast<std::uint64_t>(at - header.data());
  if (field.tag == 0 || start > end_ || size > end_ - start) throw corrupt_protobuf(at_);
  at_ = start + size;
  field.bytes = {start, at_};
  return field;
}

std::string_view read_extent(Seekable& file, Extent bytes) {
  if (bytes.end > file.size()) throw_truncated(file);
  return file.read(bytes.start, bytes.end - bytes.start);
}

}  // namespace laptime::xplane
