#include "laptime/readers/logs/scalars.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "laptime/base/io/tfrecord.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/common/protobuf.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

// The numbers of the fields in TensorFlow's event.proto, summary.proto and tensor.proto.
constexpr std::uint32_t kEventWallTime = 1;
constexpr std::uint32_t kEventStep = 2;
constexpr std::uint32_t kEventSummary = 5;
constexpr std::uint32_t kSummaryValue = 1;
constexpr std::uint32_t kValueTag = 1;
constexpr std::uint32_t kValueSimple = 2;
constexpr std::uint32_t kValueTensor = 8;
constexpr std::uint32_t kTensorType = 1;
constexpr std::uint32_t kTensorContent = 4;
constexpr std::uint32_t kTensorFloats = 5;
constexpr std::uint32_t kTensorDoubles = 6;
// The values of kTensorType.
constexpr std::int64_t kFloatTensor = 1;
constexpr std::int64_t kDoubleTensor = 2;

/// Widens a float by way of its shortest decimal form, so that 36.014 does not become 36.0139999.
double float_from_bits(std::int64_t bits) {
  const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return parse_number<double>(fmt::format("{}", value)).value_or(value);
}

/// Returns the bits of a tensor's one number, which has `size` bytes. The number may be in the
/// field `tag`, packed or not, or be the tensor's raw content.
std::optional<std::int64_t> bits_in(std::string_view tensor, std::uint32_t tag, std::size_t size) {
  std::optional<std::int64_t> bits;
  for_each_field(tensor, [&](const ProtoField& field) {
    if (field.tag != tag && field.tag != kTensorContent) return;
    if (!field.has_bytes) {
      bits = field.number;
    } else if (field.bytes.size() == size) {
      std::int64_t raw = 0;
      std::memcpy(&raw, field.bytes.data(), size);
      bits = raw;
    }
  });
  return bits;
}

/// Returns nothing for a summary's value that is an image, a histogram or the like.
std::optional<double> scalar_in(std::string_view value) {
  if (const ProtoField simple = field_of(value, kValueSimple); simple.tag != 0) {
    return float_from_bits(simple.number);
  }
  const std::string_view tensor = field_of(value, kValueTensor).bytes;
  const std::int64_t type = field_of(tensor, kTensorType).number;
  if (type == kFloatTensor) {
    if (const auto bits = bits_in(tensor, kTensorFloats, sizeof(float))) {
      return float_from_bits(*bits);
    }
  } else if (type == kDoubleTensor) {
    if (const auto bits = bits_in(tensor, kTensorDoubles, sizeof(double))) {
      return std::bit_cast<double>(*bits);
    }
  }
  return std::nullopt;
}

void read_event(std::string_view event, ScalarsByTag& scalars) {
  const auto wall_time = std::bit_cast<double>(field_of(event, kEventWallTime).number);
  const std::int64_t step = field_of(event, kEventStep).number;
  const std::string_view summary = field_of(event, kEventSummary).bytes;
  for (const std::string_view value : messages_of(summary, kSummaryValue)) {
    const std::optional<double> number = scalar_in(value);
    if (!number || !as_step_number(static_cast<double>(step))) continue;
    const std::string tag(field_of(value, kValueTag).bytes);
    scalars[tag].push_back({step, *number, as_amount(wall_time).value_or(0)});
  }
}

}  // namespace

ScalarsByTag read_scalars(Source& source, Warnings& warnings) {
  ScalarsByTag scalars;
  std::size_t damaged = 0;
  const Warnings framing = for_each_tfrecord(source, [&](std::string_view event) {
    try {
      read_event(event, scalars);
    } catch (const protozero::exception&) {
      ++damaged;
    }
  });
  warnings.insert(warnings.end(), framing.begin(), framing.end());
  if (damaged > 0) {
    warnings.push_back({"damaged-events", "passed over " + count_of(damaged, "mangled event")});
  }
  return scalars;
}

}  // namespace laptime::logs
