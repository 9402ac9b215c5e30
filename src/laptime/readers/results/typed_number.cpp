#include "laptime/readers/results/typed_number.h"

#include <re2/re2.h>

#include <cmath>

#include "laptime/base/text.h"

namespace laptime {
namespace {

constexpr char other_mark(char mark) {
  return mark == '.' ? ',' : '.';
}

}  // namespace

std::optional<TypedNumber> typed_number(std::string_view cell) {
  // Windows consoles show the two bytes of "±" as others, or as a question mark.
  static const RE2 spread(
      R"( *((\xC3\x82)?\xC2?\xB1|\+/?-|\xE2\x94\xAC\xE2\x96\x92|\xEF\xBF\xBD| \?+) *[\d.,]+%?)",
      RE2::Latin1);
  static const RE2 ratio(
      R"((?i) *\(([^\w\s]* ?[\d.,]+ ?(x|\xC3\x97|%)( faster| slower)?|base(line)?)\)$)",
      RE2::Latin1);
  static const RE2 form(
      R"((?:~|\xE2\x89\x88|\$|'|\+)? *(-?(?:\d{1,3}(?:[ '_]\d{3})+|\d+)?(?:[.,]\d+)*)([eE][-+]?\d+)? *(.*))",
      RE2::Latin1);
  static const RE2 footnote(R"( *(\*+|\xE2\x80[\xA0\xA1])$)", RE2::Latin1);
  static const RE2 thousands(R"((\d)[kK]($| ))");
  std::string text(cell);
  RE2::Replace(&text, ratio, "");
  RE2::Replace(&text, spread, " ");
  RE2::Replace(&text, footnote, "");
  RE2::Replace(&text, thousands, R"(\1e3\2)");
  TypedNumber typed;
  std::string unit;
  if (!RE2::FullMatch(text, form, &typed.digits, &typed.exponent, &unit) ||
      std::ranges::none_of(typed.digits, is_digit)) {
    return std::nullopt;
  }
  std::erase_if(typed.digits, [](char c) { return c == ' ' || c == '\'' || c == '_'; });
  if (trim(unit).empty()) return typed;
  typed.unit = parse_unit(unit);
  return typed.unit ? std::optional(typed) : std::nullopt;
}

std::optional<char> TypedNumber::last_mark() const {
  const std::size_t last = digits.find_last_of(".,");
  return last == std::string::npos ? std::nullopt : std::optional(digits[last]);
}

std::optional<char> TypedNumber::plain_mark() const {
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string::npos) return std::nullopt;
  const char mark = digits[last];
  if (digits.find(mark) < last) return other_mark(mark);
  const bool may_group =
      digits.size() - last == 4 && last >= 1 && last <= 3 && digits[0] != '0' && exponent.empty();
  return may_group ? std::nullopt : std::optional(mark);
}

std::optional<Figure> TypedNumber::figure(char mark) const {
  static const RE2 grouped(R"(-?\d*|-?\d{1,3}([.,]\d{2,3})*[.,]\d{3})");
  const std::size_t point = std::min(digits.find(mark), digits.size());
  const auto decimals = static_cast<double>(digits.size() - std::min(point + 1, digits.size()));
  std::string plain = digits;
  std::erase(plain, other_mark(mark));
  std::ranges::replace(plain, ',', '.');
  const std::optional<double> value = parse_number<double>(plain + exponent);
  if (!value || !RE2::FullMatch(digits.substr(0, point), grouped)) return std::nullopt;
  const double power = parse_number<double>("1" + exponent).value_or(1);
  return Figure{*value, 0.5 * power * std::pow(10.0, -decimals)};
}

bool is_quantity(std::string_view cell) {
  return typed_number(cell).has_value();
}

std::optional<TypedUnit> unit_in(std::string_view cell) {
  return typed_number(cell).value_or(TypedNumber{}).unit;
}

bool is_clock_time(std::string_view cell) {
  static const RE2 clock(
      R"(\d+(:[0-5]\d){1,2}([.,]\d+)?|\d+ ?h ?\d+ ?m(in)?( ?[\d.]+ ?s)?|\d+ ?m(in)? ?[\d.]+ ?s)");
  return RE2::FullMatch(cell, clock);
}

void PrintedNumbers::learn_from(std::string_view cell) {
  const std::optional<char> mark = typed_number(cell).value_or(TypedNumber{}).plain_mark();
  if (mark == '.') ++points_;
  if (mark == ',') ++commas_;
}

std::optional<Figure> PrintedNumbers::figure(std::string_view cell) const {
  const std::optional<TypedNumber> typed = typed_number(cell);
  if (!typed) return std::nullopt;
  const char usual = commas_ > points_ ? ',' : '.';
  return typed->figure(typed->plain_mark().value_or(given_mark_.value_or(usual)));
}

std::optional<double> PrintedNumbers::value(std::string_view cell) const {
  const std::optional<Figure> found = figure(cell);
  return found ? std::optional(found->value) : std::nullopt;
}

}  // namespace laptime
