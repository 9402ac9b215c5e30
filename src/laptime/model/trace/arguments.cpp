// A list is stored as a protobuf message, which is compact and has one spelling.
#include "laptime/model/trace/arguments.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "laptime/base/hash.h"

namespace laptime {
namespace {

// This remembers some tens of thousands of lists, which is far more than a loop repeats.
constexpr std::size_t kMaxRecentBytes = std::size_t{2} << 20U;

/// Each argument begins with its kind.
struct ArgumentField {
  enum : std::uint32_t { kKind = 1, kDims, kStrides, kDtype, kValue };
};

std::string encode_arguments(std::span<const Argument> arguments) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  for (const Argument& argument : arguments) {
    message.add_uint32(ArgumentField::kKind, static_cast<std::uint32_t>(argument.kind));
    message.add_packed_int64(ArgumentField::kDims, argument.dims.begin(), argument.dims.end());
    message.add_packed_int64(ArgumentField::kStrides, argument.strides.begin(),
                             argument.strides.end());
    if (!argument.dtype.empty()) message.add_string(ArgumentField::kDtype, argument.dtype);
    if (!argument.value.empty()) message.add_string(ArgumentField::kValue, argument.value);
  }
  return bytes;
}

std::vector<Argument> decode_arguments(const std::string& bytes) {
  std::vector<Argument> arguments;
  protozero::pbf_reader message(bytes);
  const auto sizes = [&] {
    const auto numbers = message.get_packed_int64();
    return Shape(numbers.begin(), numbers.end());
  };
  while (message.next()) {
    switch (message.tag()) {
      case ArgumentField::kDims: arguments.back().dims = sizes(); break;
      case ArgumentField::kStrides: arguments.back().strides = sizes(); break;
      case ArgumentField::kDtype: arguments.back().dtype = message.get_string(); break;
      case ArgumentField::kValue: arguments.back().value = message.get_string(); break;
      default: arguments.push_back({static_cast<ArgumentKind>(message.get_uint32())});
    }
  }
  return arguments;
}

std::uint64_t hash_dims(std::span<const Argument> arguments) {
  std::uint64_t hash = 0;
  for (const Argument& argument : arguments) {
    hash = hash_pair(hash, argument.dims.size());
    for (const auto size : argument.dims) hash = hash_pair(hash, static_cast<std::uint64_t>(size));
  }
  return hash;
}

}  // namespace

ArgumentsId ArgumentLists::intern(std::span<const Argument> arguments) {
  if (arguments.empty()) return {};
  if (recent_bytes_ > kMaxRecentBytes) {
    recent_.clear();
    recent_bytes_ = 0;
    forgotten_ = lists_.size();
  }
  const std::string bytes = encode_arguments(arguments);
  const std::size_t id = forgotten_ + index_of(recent_.intern(bytes));
  if (id > lists_.size()) {
    lists_.push_back({bytes_.size(), bytes.size(), hash_text(bytes), hash_dims(arguments)});
    bytes_.append(bytes);
    recent_bytes_ += bytes.size();
  }
  return static_cast<ArgumentsId>(id);
}

std::vector<Argument> ArgumentLists::operator[](ArgumentsId id) const {
  const List found = list(id);
  const auto first = bytes_.begin() + static_cast<std::ptrdiff_t>(found.start);
  return decode_arguments({first, first + static_cast<std::ptrdiff_t>(found.size)});
}

}  // namespace laptime
