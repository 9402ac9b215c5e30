// Reads protobuf messages by field number, without their schemas.
#pragma once

#include <protozero/pbf_reader.hpp>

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

/// Calls `visit` with each field. Throws protozero::exception if the message is damaged.
void for_each_field(std::string_view message, auto&& visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    ProtoField field{reader.tag()};
    switch (reader.wire_type()) {
      case protozero::pbf_wire_type::varint: field.number = reader.get_int64(); break;
      case protozero::pbf_wire_type::fixed64: field.number = reader.get_sfixed64(); break;
      case protozero::pbf_wire_type::fixed32: field.number = reader.get_fixed32(); break;
      case protozero::pbf_wire_type::length_delimited: {
        const protozero::data_view view = reader.get_view();
        field.bytes = {view.data(), view.size()};
        field.has_bytes = true;
        break;
      }
      default: reader.skip();
    }
    visit(field);
  }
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
