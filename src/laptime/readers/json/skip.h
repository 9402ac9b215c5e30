// Finds the end of a JSON value in padded text, and checks its grammar on the way.
//
// These accept just what the exact scan leaves unrepaired, bare words such as `inf` included. Each
// takes a value's first character, and returns the position after its last, or null if the value is
// not valid. No rule accepts a NUL, so none runs on beyond the padding.
#pragma once

#include <cstddef>

#include "laptime/readers/json/search.h"
#include "laptime/readers/json/syntax.h"

namespace laptime::json {

/// Skips a string that may hold escapes and characters beyond ASCII.
const char* skip_any_string(const char* at);

/// Skips an array or an object that is the `depth`th to be open.
const char* skip_container(const char* at, std::size_t depth);

[[gnu::always_inline]] inline const char* skip_string(const char* at) {
  const char* end = skip_plain_text(at + 1);
  if (*end == '"') return end + 1;
  return skip_any_string(at);
}

/// Skips a number or a bare word. If there is none, the result is `at`.
[[gnu::always_inline]] inline const char* skip_bare(const char* at) {
  at = skip_decimal(at);
  while (is_bare(*at)) ++at;
  return at;
}

/// Skips any value that stands inside `depth` containers.
[[gnu::always_inline]] inline const char* skip_value(const char* at, std::size_t depth) {
  if (*at == '"') return skip_string(at);
  if (is_bare(*at)) return skip_bare(at);
  return skip_container(at, depth + 1);
}

/// Skips a member's key and colon, and the space after them.
[[gnu::always_inline]] inline const char* skip_key(const char* at) {
  if (*at != '"') return nullptr;
  at = skip_string(at);
  if (at == nullptr) return nullptr;
  at = skip_white_space(at);
  if (*at != ':') return nullptr;
  return skip_white_space(at + 1);
}

}  // namespace laptime::json
