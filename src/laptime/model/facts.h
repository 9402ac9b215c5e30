// A run's facts: what it says of its workload and its set-up, under names that all sources share.
// Users know them as fields. fact_rules.h says how each is compared.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "laptime/base/names.h"

namespace laptime {

/// What a fact describes. The roles up to `kShortcut` are the work itself.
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
  kSetting,
  kCapture  ///< How it was measured, and with which versions. A trace or a log tells that.
};

template <>
inline constexpr std::array kNames<FactRole>{"workload", "model",  "dataset", "shape",  "precision",
                                             "shortcut", "device", "devices", "engine", "layout",
                                             "load",     "flags",  "capture"};

constexpr bool is_work(FactRole role) {
  return role <= FactRole::kShortcut;
}

struct Fact {
  FactRole role = FactRole::kSetting;
  std::string value;
  /// A measured size, which is the same as another within `tolerance`.
  std::optional<double> amount;
  double tolerance = 0;
  bool in_name = false;  ///< The run's name already shows it.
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

/// Sets a fact as a file or a user spells it. An empty value is unknown, and is not set. "8x H100"
/// sets the count of devices too. `marks` gives the members that the text does not.
void set_fact(Facts& facts, std::string_view spelling, std::string_view value,
              const Fact& marks = {});

/// Whether two values agree: sizes within their tolerance, and words in any case.
bool is_same(const Fact& a, const Fact& b);

/// The product of the layout's degrees, if it states some and all are understood.
std::optional<double> devices_of_layout(const Facts& facts);

/// The count of devices: as stated; or else nodes times the devices of each; or else, on one node,
/// by the layout.
std::optional<double> devices_in(const Facts& facts);

/// Returns a fact's value, if that is a number above 0.
std::optional<double> number_in(const Facts& facts, const std::string& name);

}  // namespace laptime
