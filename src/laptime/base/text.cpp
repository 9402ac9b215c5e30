#include "laptime/base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "laptime/base/shell.h"

namespace laptime {
namespace {

/// Returns whether a character could steer a terminal: a C0 or C1 control, a line or paragraph
/// separator, or one of the marks that reorder text.
bool is_control(char32_t code) {
  return code <= 0x1F || (code >= 0x7F && code <= 0x9F) || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

/// Returns the columns that a character takes. wcwidth would make the output depend on the locale.
std::size_t character_width(char32_t code) {
  return static_cast<std::size_t>(utf8proc_charwidth(static_cast<utf8proc_int32_t>(code)));
}

/// Returns the size in bytes of the longest prefix that fits in `width` columns.
std::size_t prefix_that_fits(std::string_view text, std::size_t width) {
  std::size_t size = 0;
  while (const auto next = first_character(text.substr(size))) {
    const std::size_t columns = character_width(next->code);
    if (columns > width) break;
    width -= columns;
    size += next->size;
  }
  return size;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    if (end == std::string_view::npos) break;
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string list_in_words(std::vector<std::string> items, std::size_t max_items) {
  if (items.size() > max_items) {
    const std::size_t more = items.size() - max_items;
    items.resize(max_items);
    items.push_back(fmt::format("{} more", more));
  }
  if (items.size() < 2) return join(items, "");
  const std::string last = items.back();
  items.pop_back();
  return join(items, ", ") + " and " + last;
}

std::string ranges_text(const std::vector<int>& numbers, std::size_t max_items) {
  std::vector<std::string> items;
  std::size_t first = 0;
  while (first < numbers.size() && items.size() < max_items) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] - 1 == numbers[last]) ++last;
    if (last == first + 1) last = first;  // a pair reads better as two numbers
    items.push_back(std::to_string(numbers[first]));
    if (last > first) items.back() += "-" + std::to_string(numbers[last]);
    first = last + 1;
  }
  if (first < numbers.size()) items.push_back(std::to_string(numbers.size() - first) + " more");
  return list_in_words(items, max_items + 1);
}

bool natural_less(std::string_view a, std::string_view b) {
  return ::strverscmp(std::string(a).c_str(), std::string(b).c_str()) < 0;
}

bool is_named(std::string_view span_name, std::string_view name) {
  if (!consume(span_name, name)) return false;
  if (span_name.empty()) return true;
  const std::string_view separator = strip_digits(span_name);
  if (separator.empty()) return !name.empty() && !is_digit(name.back());
  const bool has_counter = separator.size() < span_name.size() || separator.ends_with('#');
  return has_counter && separator.find_first_not_of("#_ -:=") == std::string_view::npos;
}

std::string numbers_hidden(std::string_view name) {
  std::string hidden;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (!is_digit(name[i])) {
      hidden += name[i];
    } else if (i == 0 || !is_digit(name[i - 1])) {
      hidden += '#';
    }
  }
  return hidden;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string shell_path(std::string_view path) {
  if (path.starts_with('-')) return shell_quote("./" + std::string(path));
  return shell_quote(path);
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (is_letter_or_digit(c) || contains(kept, {&c, 1})) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::optional<Character> first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (size <= 0) return std::nullopt;
  return Character{static_cast<char32_t>(code), static_cast<std::size_t>(size)};
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::optional<Character> next = first_character(text);
    if (!next) {
      result += kReplacementCharacter;
      text.remove_prefix(1);
      continue;
    }
    const auto code = static_cast<unsigned>(next->code);
    if (!is_control(next->code)) {
      result += text.substr(0, next->size);
    } else if (code <= 0xFF) {
      result += fmt::format("\\x{:02x}", code);
    } else {
      result += fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(next->size);
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (const auto next = first_character(text)) {
    width += character_width(next->code);
    text.remove_prefix(next->size);
  }
  return width;
}

std::string shorten(std::string_view text, std::size_t width) {
  constexpr std::string_view kGap = "...";
  const std::size_t whole = display_width(text);
  if (whole <= width) return std::string(text);
  const std::size_t room = width - std::min(width, kGap.size() + 1);  // 1 for a wide character
  const std::size_t tail = room / 3;  // the start of a name says more than its end
  return fmt::format("{}{}{}", text.substr(0, prefix_that_fits(text, room - tail)), kGap,
                     text.substr(prefix_that_fits(text, whole - tail)));
}

}  // namespace laptime
