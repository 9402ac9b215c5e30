// Units as people type them.
#pragma once

#include <optional>
#include <string>

namespace laptime {

enum class UnitKind : std::uint8_t {
  kTime,
  kBytes,
  kPower,
  kTokenRate,
  kItemRate,
  kFlopRate,
  kByteRate,
  kOther
};

struct TypedUnit {
  UnitKind dimension;
  double scale = 1;  ///< To seconds, bytes, watts, a count a second, TFLOP/s or GB/s.
  std::string item;  ///< "image", for "img/s" and "s/image".
  bool per_device = false;
};

/// Memory's GB is 2^30 bytes, as GPU tools have it.
std::optional<TypedUnit> parse_unit(std::string_view text);

/// "Mean Latency (s)" and "mean_latency_s" are a name and a unit.
struct Heading {
  std::string name;
  std::optional<TypedUnit> unit;
};
Heading parse_heading(std::string_view text);

}  // namespace laptime
