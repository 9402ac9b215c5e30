#include "laptime/base/io/records.h"

#include <isa-l/crc.h>

#include <array>
#include <bit>

#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr std::size_t kLengthSize = 8;
constexpr std::size_t kChecksumSize = 4;
// Larger records hold images, graphs and the like, and no scalar.
constexpr std::uint64_t kLargestRecord = std::uint64_t{16} << 20U;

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

std::uint32_t masked_checksum(std::string_view data) {
  // ISA-L only reads the data.
  auto* bytes = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(data.data()));
  const std::uint32_t sum = ~crc32_iscsi(bytes, static_cast<int>(data.size()), ~0U);
  return std::rotr(sum, 15) + 0xA282EAD8U;
}

/// Whether `bytes` end with the checksum of the rest.
bool is_sound(std::string_view bytes) {
  const std::size_t size = bytes.size() - kChecksumSize;
  return masked_checksum(bytes.substr(0, size)) == little_endian(bytes.substr(size));
}

/// Leaves the last of them in `buffer`, which is all unless they are too many.
bool read_bytes(Source& source, std::uint64_t count, std::string& buffer) {
  for (; count > 0; count -= buffer.size()) {
    buffer.resize(std::min(count, kLargestRecord + kChecksumSize));
    if (source.read(buffer) < buffer.size()) return false;
  }
  return true;
}

}  // namespace

bool begins_with_record(std::string_view head) {
  return head.size() >= kLengthSize + kChecksumSize &&
         is_sound(head.substr(0, kLengthSize + kChecksumSize));
}

Warnings for_each_record(Source& source, const std::function<void(std::string_view)>& visit) {
  const Warning cut{
      "truncated",
      "it ends inside a record, as a file that is being written does; those before it were read"};
  Warnings warnings;
  std::size_t corrupt = 0;
  std::array<char, kLengthSize + kChecksumSize> header{};
  std::string data;
  for (std::size_t count = 0; (count = source.read(header)) > 0;) {
    const std::string_view head(header.data(), count);
    if (count == header.size() && !is_sound(head)) {
      warnings.push_back(
          {"corrupt-data", "a record's length fails its checksum; those before it were read"});
      break;
    }
    const std::uint64_t size =
        std::min<std::uint64_t>(little_endian(head.substr(0, kLengthSize)), 1ULL << 62U);
    if (count < header.size() || !read_bytes(source, size + kChecksumSize, data)) {
      warnings.push_back(cut);
      break;
    }
    if (size > kLargestRecord) continue;
    if (is_sound(data)) {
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

std::string framed_record(std::string_view data) {
  std::string record;
  append_little_endian(record, data.size(), kLengthSize);
  append_little_endian(record, masked_checksum(record), kChecksumSize);
  append_little_endian(record.append(data), masked_checksum(data), kChecksumSize);
  return record;
}

}  // namespace laptime
