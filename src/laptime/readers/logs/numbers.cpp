#include "laptime/readers/logs/numbers.h"

#include <re2/re2.h>

#include <cctype>
#include <cmath>

#include "laptime/base/text.h"

namespace laptime::logs {
namespace {

// A larger amount is damage, and its sums and products could overflow.
constexpr double kMaxAmount = 1e30;
// A double holds every whole number below this exactly.
constexpr double kMaxStepNumber = 0x1p53;
// No job has this many ranks, and the number fits an int.
constexpr std::int64_t kMaxRanks = 1 << 20;

bool is_word_character(char c) {
  return c == '_' || c == '/' || std::isalnum(static_cast<unsigned char>(c)) != 0;
}

}  // namespace

std::optional<double> take_number(std::string_view& text, Commas commas) {
  static const RE2 grouped(R"((\d{1,3}(?:,\d{3})+(?:\.\d+)?)(?:\D|$))", RE2::Latin1);
  text = trim_front(text);
  if (commas == Commas::kGroupThousands && contains(text.substr(0, 4), ",")) {
    re2::StringPiece rest(text.data(), text.size());
    std::string digits;
    if (RE2::Consume(&rest, grouped, &digits)) {
      text.remove_prefix(digits.size());
      std::erase(digits, ',');
      return parse_number<double>(digits);
    }
  }
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(stop - text.data()));
  return number;
}

std::optional<double> number_after(std::string_view text, std::string_view key, Commas commas) {
  for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    const bool ends_longer_word =
        at > 0 && is_word_character(key[0]) && is_word_character(text[at - 1]);
    if (ends_longer_word) continue;
    text.remove_prefix(at + key.size());
    return take_number(text, commas);
  }
  return std::nullopt;
}

std::string_view text_after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return "";
  return text.substr(at + key.size());
}

std::optional<double> parse_elapsed(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    const std::optional<double> count = as_amount(parse_number<double>(part));
    if (!count) return std::nullopt;
    seconds = seconds * 60 + *count;
  }
  return seconds;
}

double last_digit_of(std::string_view number) {
  const std::string_view fraction = text_after(number, ".");
  const auto digits = std::ranges::find_if_not(fraction, is_digit) - fraction.begin();
  return std::pow(10.0, -static_cast<double>(digits));
}

std::optional<double> as_amount(std::optional<double> number, double unit) {
  if (number && *number >= 0 && *number < kMaxAmount) return *number * unit;
  return std::nullopt;
}

std::optional<double> as_positive_amount(std::optional<double> number) {
  if (number == 0) return std::nullopt;
  return as_amount(number);
}

std::optional<Nanos> as_duration(std::optional<double> number, Nanos unit) {
  const std::optional<double> nanoseconds = as_amount(number, to_double(unit));
  if (nanoseconds && *nanoseconds < kMaxStepNs) return to_nanos(*nanoseconds);
  return std::nullopt;
}

std::optional<std::int64_t> as_step_number(std::optional<double> number) {
  if (number && *number >= 0 && *number < kMaxStepNumber && *number == std::floor(*number)) {
    return static_cast<std::int64_t>(*number);
  }
  return std::nullopt;
}

std::optional<int> as_rank(std::optional<double> number) {
  const std::optional<std::int64_t> whole = as_step_number(number);
  if (!whole) return std::nullopt;
  return static_cast<int>(*whole % kMaxRanks);
}

}  // namespace laptime::logs
