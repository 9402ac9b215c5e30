#include "laptime/readers/xplane/fields.h"

#include <fmt/format.h>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

#include "laptime/base/error.h"

namespace laptime::xplane {
namespace {

constexpr std::size_t kMaxHeaderBytes = 20;  // two varints

constexpr std::uint64_t kMaxRunBytes = 32 << 10;

/// Takes a message that has this key, and a size of one or two bytes.
std::optional<std::string_view> take_message(std::string_view& bytes, char key) {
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

bool FieldReader::next_run(std::uint32_t tag, MessageRun& run) {
  const char key = static_cast<char>(tag << 3U | 2U);
  const std::string_view block = file_.read(at_, std::min(end_ - at_, kMaxRunBytes));
  run.bytes.resize(kMaxRunBytes);
  run.messages.clear();
  std::string_view rest = block;
  while (run.messages.size() < MessageRun::kMaxMessages) {
    const std::optional<std::string_view> message = take_message(rest, key);
    if (!message) break;
    run.messages.emplace_back(run.bytes.data() + (message->data() - block.data()), message->size());
  }
  at_ += block.copy(run.bytes.data(), block.size() - rest.size());
  return !run.messages.empty();
}

std::string_view read_extent(Seekable& file, Extent bytes) {
  if (bytes.end > file.size()) throw_truncated(file);
  return file.read(bytes.start, bytes.end - bytes.start);
}

}  // namespace laptime::xplane
