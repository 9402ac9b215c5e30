// Reads protobuf messages by field number, without their schemas.
#pragma once

#include <protozero/exception.hpp>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

#include <bit>
#include <cstring>
#include <string_view>
#include <vector>

namespace laptime {

/// One field of a message. The members that do not apply to its wire type are 0 or empty.
struct ProtoField {
  std::uint32_t tag = 0;
  std::int64_t number = 0;  ///< A varint, or the bits of a float or a double.
  std::string_view bytes;
  bool has_bytes = false;

  /// Appends the values of a repeated field of numbers, whether it is packed or not.
  void append_to(std::vector<std::int64_t>& numbers) const {
    if (!has_bytes) {
      numbers.push_back(number);
      return;
    }
    const char* at = bytes.data();
    const char* end = at + bytes.size();
    while (at != end) {
      numbers.push_back(static_cast<std::int64_t>(protozero::decode_varint(&at, end)));
    }
  }
};

/// Reads a message from front to back. Throws protozero::exception if it is damaged.
///
/// An XPlane has a varint for every two bytes, so all of this is inlined, and the position stays in
/// a register. protozero's own reader makes a call for each varint of more than one byte.
class ProtoCursor {
 public:
  using Wire = protozero::pbf_wire_type;

  explicit ProtoCursor(std::string_view message)
      : at_(message.data()), end_(at_ + message.size()) {}

  [[nodiscard]] bool done() const { return at_ == end_; }

  /// Passes over the next field's key, and returns true, if it is this one. `tag` is below 16.
  [[gnu::always_inline]] bool accept(std::uint32_t tag, Wire wire) {
    if (done() || *at_ != static_cast<char>(tag << 3U | static_cast<unsigned>(wire))) return false;
    ++at_;
    return true;
  }

  [[gnu::always_inline]] std::int64_t number() {
    if (!done() && static_cast<signed char>(*at_) >= 0) return *at_++;
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      if (done()) throw protozero::end_of_buffer_exception{};
      const auto byte = static_cast<std::uint8_t>(*at_++);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80U) return static_cast<std::int64_t>(value);
    }
    throw protozero::varint_too_long_exception{};
  }

  [[gnu::always_inline]] std::string_view bytes() {
    return take(static_cast<std::uint32_t>(number()));
  }

  [[gnu::always_inline]] ProtoField field() {
    const auto key = static_cast<std::uint32_t>(number());
    ProtoField field{key >> 3U};
    if (field.tag == 0 || (field.tag >= kFirstReservedTag && field.tag <= kLastReservedTag)) {
      throw protozero::invalid_tag_exception{};
    }
    const auto wire = static_cast<Wire>(key & 7U);
    if (wire == Wire::length_delimited) {
      field.bytes = bytes();
      field.has_bytes = true;
    } else if (wire == Wire::varint) {
      field.number = number();
    } else if (wire == Wire::fixed64) {
      field.number = fixed<std::int64_t>();
    } else if (wire == Wire::fixed32) {
      field.number = fixed<std::uint32_t>();
    } else {
      throw protozero::unknown_pbf_wire_type_exception{};
    }
    return field;
  }

 private:
  static constexpr std::uint32_t kFirstReservedTag = 19'000;
  static constexpr std::uint32_t kLastReservedTag = 19'999;

  [[gnu::always_inline]] std::string_view take(std::size_t size) {
    if (size > static_cast<std::size_t>(end_ - at_)) throw protozero::end_of_buffer_exception{};
    at_ += size;
    return {at_ - size, size};
  }

  template <typename Number>
  [[gnu::always_inline]] Number fixed() {
    static_assert(std::endian::native == std::endian::little);
    Number value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  const char* at_;
  const char* end_;
};

/// Calls `visit` with each field. Throws protozero::exception if the message is damaged.
void for_each_field(std::string_view message, auto&& visit) {
  for (ProtoCursor cursor(message); !cursor.done();) visit(cursor.field());
}

/// Returns the last field with this tag, or an empty field if there is none.
inline ProtoField field_of(std::string_view message, std::uint32_t tag) {
  ProtoField found;
  for_each_field(message, [&](const ProtoField& field) {
    if (field.tag == tag) found = field;
  });
  return found;
}

/// Returns the bytes of each field with this tag.
inline std::vector<std::string_view> messages_of(std::string_view message, std::uint32_t tag) {
  std::vector<std::string_view> found;
  for_each_field(message, [&](const ProtoField& field) {
    if (field.tag == tag) found.push_back(field.bytes);
  });
  return found;
}

/// Returns the numbers of the repeated field with this tag.
inline std::vector<std::int64_t> numbers_of(std::string_view message, std::uint32_t tag) {
  std::vector<std::int64_t> numbers;
  for_each_field(message, [&](const ProtoField& field) {
    if (field.tag == tag) field.append_to(numbers);
  });
  return numbers;
}

}  // namespace laptime
