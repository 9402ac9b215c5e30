// Helpers for the views that the scanners take of a text.
#pragma once

#include <re2/re2.h>

#include <string_view>

namespace laptime {

inline std::string_view view_of(re2::StringPiece piece) {
  return {piece.data(), piece.size()};
}

/// Returns where `part`, which is a view into `text`, begins.
inline std::size_t offset_in(std::string_view text, std::string_view part) {
  return static_cast<std::size_t>(part.data() - text.data());
}

}  // namespace laptime
