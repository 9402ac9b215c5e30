// Spellings of an enumeration's values, for reports and stored files.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace laptime {

/// The names of an enumeration's values. Specialise this with an array that follows the order of
/// the enumerators.
template <typename Enum>
inline constexpr std::array<const char*, 0> kNames{};

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>.at(static_cast<std::size_t>(value));
}

template <typename Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t i = 0; i < kNames<Enum>.size(); ++i) {
    if (name == kNames<Enum>[i]) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace laptime
