#include "laptime/readers/json/escapes.h"

#include <fmt/format.h>

#include <charconv>
#include <optional>

#include "laptime/base/text.h"

namespace laptime::json {
namespace {

constexpr std::size_t kShortEscapeSize = 2;    // \n
constexpr std::size_t kUnicodeEscapeSize = 6;  // \u00b5

/// Returns the UTF-16 code unit of the `\uXXXX` at the front of `text`, if there is one.
std::optional<unsigned> code_unit(std::string_view text) {
  if (text.size() < kUnicodeEscapeSize || !text.starts_with("\\u")) return std::nullopt;
  unsigned code = 0;
  const char* end = text.data() + kUnicodeEscapeSize;
  if (std::from_chars(text.data() + 2, end, code, 16).ptr != end) return std::nullopt;
  return code;
}

bool is_high_surrogate(unsigned code) {
  return code >= 0xD800 && code <= 0xDBFF;
}

bool is_low_surrogate(unsigned code) {
  return code >= 0xDC00 && code <= 0xDFFF;
}

}  // namespace

std::size_t escape_size(std::string_view text) {
  if (text.size() >= kShortEscapeSize && contains("\"\\/bfnrt", text.substr(1, 1))) {
    return kShortEscapeSize;
  }
  const std::optional<unsigned> first = code_unit(text);
  if (!first || is_low_surrogate(*first)) return 0;
  if (!is_high_surrogate(*first)) return kUnicodeEscapeSize;
  const std::optional<unsigned> second = code_unit(text.substr(kUnicodeEscapeSize));
  if (!second || !is_low_surrogate(*second)) return 0;
  return 2 * kUnicodeEscapeSize;
}

bool has_valid_escapes(std::string_view text) {
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at)) {
    const std::size_t size = escape_size(text.substr(at));
    if (size == 0) return false;
    at += size;
  }
  return true;
}

std::string repair_string(std::string_view text) {
  const bool keep_escapes = has_valid_escapes(text);
  std::string result;
  while (!text.empty()) {
    const auto next = first_character(text);
    std::size_t size = next ? next->size : 1;
    if (!next) {
      result += kReplacementCharacter;
    } else if (next->code == '\\' && keep_escapes) {
      size = kShortEscapeSize;
      result += text.substr(0, size);
    } else if (next->code < ' ' || next->code == '"' || next->code == '\\') {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(next->code));
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result;
}

}  // namespace laptime::json
