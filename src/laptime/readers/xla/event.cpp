#include "laptime/readers/xla/event.h"

#include "laptime/base/text.h"

namespace laptime::xla {
namespace {

/// JSON names each stat of each event, so lookups are frequent. This table narrows a lookup to the
/// names of one length.
using StatsByLength = std::array<std::vector<std::pair<std::string_view, Stat>>, 32>;

StatsByLength index_stats_by_length() {
  StatsByLength all;
  for (std::size_t i = 0; i < kNames<Stat>.size(); ++i) {
    const std::string_view name = kNames<Stat>.at(i);
    all.at(name.size()).emplace_back(name, static_cast<Stat>(i));
  }
  return all;
}

}  // namespace

std::optional<Stat> stat_named(std::string_view name) {
  constexpr char kLowerCaseBit = 0x20;
  static const StatsByLength by_length = index_stats_by_length();
  if (name.empty() || name.size() >= by_length.size()) return std::nullopt;
  for (const auto& [known, stat] : by_length[name.size()]) {
    const bool same_initial = (name[0] | kLowerCaseBit) == (known[0] | kLowerCaseBit);
    if (same_initial && name.substr(1) == known.substr(1)) return stat;
  }
  return std::nullopt;
}

bool StatValue::parse(std::int64_t& value) const {
  if (const auto small = parse_number<std::int64_t>(text)) {
    value = *small;
    return true;
  }
  const auto large = parse_number<std::uint64_t>(text);
  value = static_cast<std::int64_t>(large.value_or(0));
  return large.has_value();
}

}  // namespace laptime::xla
