// Checks and repairs the escapes in JSON strings.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace laptime::json {

/// Returns the position after the character at `at`. A backslash counts together with the character
/// that it escapes, so the result may be beyond the end of `text`.
inline std::size_t skip_character(std::string_view text, std::size_t at) {
  return text[at] == '\\' ? at + 2 : at + 1;
}

/// Returns the size of the escape at the front of `text`, or 0 if it is not valid.
std::size_t escape_size(std::string_view text);

/// Returns whether every backslash in `text` begins an escape that stands for a character.
bool has_valid_escapes(std::string_view text);

/// Returns valid JSON for the inside of a string. One bad escape shows that the writer escaped
/// nothing, so the `\n` in `C:\users\new` is not taken for a newline either.
std::string repair_string(std::string_view text);

}  // namespace laptime::json
