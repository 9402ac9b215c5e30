// Parses units as people type them, alone or in the heading of a column.
#pragma once

#include <cstdint>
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
  kOther  ///< A ratio, a price, an energy, or a rate for each user.
};

/// Tells whether a unit is that of a time or of a rate.
constexpr bool measures_speed(UnitKind kind) {
  return kind != UnitKind::kBytes && kind != UnitKind::kPower && kind != UnitKind::kOther;
}

struct TypedUnit {
  UnitKind dimension;
  double scale = 1;  ///< To seconds, bytes, watts, a count a second, TFLOP/s or GB/s.
  std::string item;  ///< "image", for "img/s" and "s/image".
  bool per_device = false;
};

/// Returns nothing for a unit that is not known. Memory's GB is 2^30 bytes, as GPU tools have it.
std::optional<TypedUnit> parse_unit(std::string_view text);

struct ColumnHeading {
  std::string name;
  std::optional<TypedUnit> unit;
};

/// Splits a heading such as "Mean Latency (s)" or "mean_latency_s" into a name and a unit.
ColumnHeading parse_heading(std::string_view text);

}  // namespace laptime
