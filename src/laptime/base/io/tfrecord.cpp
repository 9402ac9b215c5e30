#include "laptime/base/io/tfrecord.h"

#include <isa-l/crc.h>

#include <array>
#include <bit>

#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr std::size_t kLengthSize = 8;
constexpr std::size_t kChecksumSize = 4;
/// Larger records hold images, graphs and the like, and no scalar. They are skipped.
constexpr std::uint64_t kMaxRecordSize = std::uint64_t{16} << 20U;

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    number = number << 8U | static_cast<unsigned char>(bytes[i]);
  }
  return number;
}

void append_little_endian(std::string& bytes, std::uint64_t number, std::size_t size) {
  for (; size > 0; --size, number >>= 8U) bytes += static_cast<char>(number & 0xFFU);
}

/// Returns the CRC-32C of `data`, rotated and offset as the format prescribes.
std::uint32_t masked_checksum(std::string_view data) {
  // ISA-L only reads the data.
  auto* bytes = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(data.data()));
  const std::uint32_t sum = ~crc32_iscsi(bytes, static_cast<int>(data.size()), ~0U);
  return std::rotr(sum, 15) + 0xA282EAD8U;
}

/// Returns whether `bytes` end with the checksum of the rest.
bool has_valid_checksum(std::string_view bytes) {
  const std::size_t size = bytes.size() - kChecksumSize;
  return masked_checksum(bytes.substr(0, size)) == little_endian(bytes.substr(size));
}

/// Reads `count` bytes, and returns false if the stream ends first. `buffer` then holds them all,
/// unless they are more than `kMaxRecordSize` allows.
bool read_bytes(Source& source, std::uint64_t count, std::string& buffer) {
  for (; count > 0; count -= buffer.size()) {
    buffer.resize(std::min(count, kMaxRecordSize + kChecksumSize));
    if (source.read(buffer) < buffer.size()) return false;
  }
  return true;
}

}  // namespace

bool begins_with_tfrecord(std::string_view head) {
  return head.size() >= kLengthSize + kChecksumSize &&
         has_valid_checksum(head.substr(0, kLengthSize + kChecksumSize));
}

Warnings for_each_tfrecord(Source& source, const std::function<void(std::string_view)>& visit) {
  const Warning truncated{
      "truncated",
      "it ends inside a record, as a file that is being written does; those before it were read"};
  Warnings warnings;
  std::size_t corrupt = 0;
  std::array<char, kLengthSize + kChecksumSize> header{};
  std::string data;
  while (const std::size_t count = source.read(header)) {
    const std::string_view head(header.data(), count);
    if (count == header.size() && !has_valid_checksum(head)) {
      warnings.push_back(
          {"corrupt-data", "a record's length fails its checksum; those before it were read"});
      break;
    }
    // The cap keeps the sum below from overflowing.
    const std::uint64_t size =
        std::min<std::uint64_t>(little_endian(head.substr(0, kLengthSize)), 1ULL << 62U);
    if (count < header.size() || !read_bytes(source, size + kChecksumSize, data)) {
      warnings.push_back(truncated);
      break;
    }
    if (size > kMaxRecordSize) continue;
    if (has_valid_checksum(data)) {
      visit(std::string_view(data).substr(0, size));
    } else {
      ++corrupt;
    }
  }
  if (corrupt > 0) {
    warnings.push_back(
        {"corrupt-data", "passed over " + count_of(corrupt, "record") + " with a wrong checksum"});
  }
  return warnings;
}

std::string to_tfrecord(std::string_view data) {
  std::string record;
  append_little_endian(record, data.size(), kLengthSize);
  append_little_endian(record, masked_checksum(record), kChecksumSize);
  record += data;
  append_little_endian(record, masked_checksum(data), kChecksumSize);
  return record;
}

}  // namespace laptime
