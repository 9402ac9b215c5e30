#include "laptime/readers/json/skip.h"

#include "laptime/base/text.h"
#include "laptime/readers/json/escapes.h"

namespace laptime::json {

const char* skip_any_string(const char* at) {
  constexpr std::size_t kMaxCharacterSize = 12;  // a pair of surrogates, each escaped
  for (at = skip_plain_text(at + 1); *at != '"'; at = skip_plain_text(at)) {
    const std::string_view next(at, kMaxCharacterSize);
    std::size_t size = 0;
    if (*at == '\\') {
      size = escape_size(next);
    } else if (const auto character = first_character(next); character && character->code >= ' ') {
      size = character->size;
    }
    if (size == 0) return nullptr;
    at += size;
  }
  return at + 1;
}

const char* skip_container(const char* at, std::size_t depth) {
  const bool is_object = *at == '{';
  if ((!is_object && *at != '[') || depth > kMaxNesting) return nullptr;
  const char closer = is_object ? '}' : ']';
  at = skip_white_space(at + 1);
  if (*at == closer) return at + 1;
  while (true) {
    if (is_object) at = skip_key(at);
    if (at != nullptr) at = skip_value(at, depth);
    if (at == nullptr) return nullptr;
    at = skip_white_space(at);
    if (*at == closer) return at + 1;
    if (*at != ',') return nullptr;
    at = skip_white_space(at + 1);
  }
}

}  // namespace laptime::json
