// Helpers for text that came from a trace or a user, and so may hold anything.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace laptime {

constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

constexpr bool is_space(char c) {
  return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_letter_or_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

constexpr bool is_identifier_character(char c) {
  return is_letter_or_digit(c) || c == '_';
}

/// Compares `text` with a literal `word` on a hot path. Unlike `==`, it never compiles to a call.
[[gnu::always_inline]] inline bool equals_literal(std::string_view text, std::string_view word) {
  return text.size() == word.size() && __builtin_memcmp(text.data(), word.data(), word.size()) == 0;
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

constexpr bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {  // NOLINT(readability-use-anyofallof)
    if (contains(text, part)) return true;
  }
  return false;
}

constexpr std::string_view trim_front(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim_back(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  return trim_back(trim_front(text));
}

/// Removes `prefix` from the front of `text` if it is there, and returns whether it was.
constexpr bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Returns `text` without the digits at its end.
constexpr std::string_view strip_digits(std::string_view text) {
  while (!text.empty() && is_digit(text.back())) text.remove_suffix(1);
  return text;
}

/// Parses all of `text` as a number; returns nothing if any of it is left over.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// Returns "a, b and c"; or, with more than `max_items`, "a, b and 3 more".
std::string list_in_words(std::vector<std::string> items, std::size_t max_items);
/// Lists ascending numbers, and joins consecutive ones into ranges: "0-3, 8 and 9".
std::string ranges_text(const std::vector<int>& numbers, std::size_t max_items = 6);
/// Returns whether `a` sorts before `b` when digits count as numbers: "rank9" before "rank10".
bool natural_less(std::string_view a, std::string_view b);
/// Returns whether `span_name` is `name`, alone or with a counter. "step", "step#3", "step_3" and
/// "step 3" are all named "step", and so is "step #", whose numbers are hidden.
bool is_named(std::string_view span_name, std::string_view name);
/// Returns "request # of #" for "request 12 of 300".
std::string numbers_hidden(std::string_view name);
std::string lower_case(std::string_view text);
/// Returns `path` as it must be typed to a shell, so that it is not taken for an option either.
std::string shell_path(std::string_view path);
/// Returns `text` as a part of a URL: each byte becomes "%XX", unless it is a letter, a digit or
/// one of `kept`.
std::string percent_encode(std::string_view text, std::string_view kept);

struct Character {
  char32_t code;
  std::size_t size;  ///< In bytes.
};

/// Decodes the UTF-8 character at the front of `text`; returns nothing if it is not valid.
std::optional<Character> first_character(std::string_view text);

/// Returns `text` as one line of valid UTF-8 that cannot steer a terminal. Control characters are
/// spelled out, as in "\x1b".
std::string printable(std::string_view text);
/// Returns the number of columns that printable `text` takes in a terminal.
std::size_t display_width(std::string_view text);
/// Cuts printable `text` to `width` columns, with "..." in place of its middle.
std::string shorten(std::string_view text, std::size_t width);

}  // namespace laptime
