// What a result says of its workload and its set-up, under names that all sources share.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "laptime/base/names.h"

namespace laptime {

/// Those up to `kShortcut` are the work itself.
enum class FactRole : std::uint8_t {
  kWorkload,
  kModel,
  kDataset,
  kShape,
  kPrecision,
  kShortcut,  ///< Step caching and speculation, which skip arithmetic.
  kDevice,
  kDevices,
  kEngine,
  kLayout,
  kLoad,
  kSetting
};

template <>
inline constexpr std::array kNames<FactRole>{"workload",  "model",    "dataset", "shape",
                                             "precision", "shortcut", "device",  "devices",
                                             "engine",    "layout",   "load",    "flags"};

constexpr bool is_work(FactRole role) {
  return role <= FactRole::kShortcut;
}

struct Fact {
  FactRole role = FactRole::kSetting;
  std::string value;
  /// A measured size, which is the same as another within `tolerance`.
  std::optional<double> amount;
  double tolerance = 0;
  bool in_name = false;  ///< The result's name already shows it.
  bool follows = false;  ///< In a sweep, it follows from the axes.
};

using Facts = std::map<std::string, Fact>;

struct FactName {
  std::string name;
  FactRole role;
};

/// "Tensor Parallel Size" and "--tp" are both "tp", of the layout. Any other name is a setting's,
/// and stays as it is.
FactName fact_name(std::string_view spelling);

/// Lower case, with "_" between words.
std::string snake_case(std::string_view text);

/// An empty value is unknown, and is not set. "8x H100" sets the count of devices too.
void set_fact(Facts& facts, std::string_view spelling, std::string_view value,
              const Fact& marks = {});

bool is_same(const Fact& a, const Fact& b);

/// The product of the layout's degrees, if it states some and all are understood.
std::optional<double> devices_of_layout(const Facts& facts);

/// As stated; or else nodes times the devices of each; or else, on one node, by the layout.
std::optional<double> devices_in(const Facts& facts);

/// Only if it is above 0.
std::optional<double> number_in(const Facts& facts, const std::string& name);

}  // namespace laptime
