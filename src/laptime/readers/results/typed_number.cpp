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
  // "(2.0x)", "(+5% faster)" or "(baseline)".
  static const RE2 ratio(
      R"((?i) *\(([^\w\s]* ?[\d.,]+ ?(x|\xC3\x97|%)( faster| slower)?|base(line)?)\)$)",
      RE2::Latin1);
  // Any "~", "≈", "$", "+" or spreadsheet's apostrophe; then the digits, an exponent and a unit.
  static const RE2 form(R"((?:~|\xE2\x89\x88|\$|'|\+)? *)"
                        R"((-?(?:\d{1,3}(?:[ '_]\d{3})+|\d+)?(?:[.,]\d+)*)([eE][-+]?\d+)? *(.*))",
                        RE2::Latin1);
  static const RE2 footnote(R"( *(\*+|\xE2\x80[\xA0\xA1])$)", RE2::Latin1);  // *, † or ‡
  static const RE2 thousands(R"((\d)[kK]($| ))");                            // "12k"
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
  if (!typed.unit) return std::nullopt;
  return typed;
}

std::optional<char> TypedNumber::last_mark() const {
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string::npos) return std::nullopt;
  return digits[last];
}

std::optional<char> TypedNumber::evident_mark() const {
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string::npos) return std::nullopt;
  const char mark = digits[last];
  if (digits.find(mark) < last) return other_mark(mark);  // a number has one decimal mark at most
  // Thousands have one to three digits before the mark, the first not 0, and three after it.
  const bool may_group_thousands =
      digits.size() - last == 4 && last >= 1 && last <= 3 && digits[0] != '0' && exponent.empty();
  if (may_group_thousands) return std::nullopt;
  return mark;
}

std::optional<Figure> TypedNumber::figure(char decimal_mark) const {
  // India groups by two above the thousands.
  static const RE2 grouped(R"(-?\d*|-?\d{1,3}([.,]\d{2,3})*[.,]\d{3})");
  const std::size_t point = std::min(digits.find(decimal_mark), digits.size());
  const auto decimals = static_cast<double>(digits.size() - std::min(point + 1, digits.size()));
  std::string plain = digits;
  std::erase(plain, other_mark(decimal_mark));
  std::ranges::replace(plain, ',', '.');
  const std::optional<double> value = parse_number<double>(plain + exponent);
  if (!value || !RE2::FullMatch(digits.substr(0, point), grouped)) return std::nullopt;
  const double power = parse_number<double>("1" + exponent).value_or(1);
  return Figure{.value = *value, .rounding = 0.5 * power * std::pow(10.0, -decimals)};
}

bool is_quantity(std::string_view cell) {
  return typed_number(cell).has_value();
}

std::optional<TypedUnit> unit_in(std::string_view cell) {
  return typed_number(cell).value_or(TypedNumber{}).unit;
}

std::optional<char> evident_mark_in(std::string_view cell) {
  return typed_number(cell).value_or(TypedNumber{}).evident_mark();
}

bool is_clock_time(std::string_view cell) {
  static const RE2 clock(
      R"(\d+(:[0-5]\d){1,2}([.,]\d+)?|\d+ ?h ?\d+ ?m(in)?( ?[\d.]+ ?s)?|\d+ ?m(in)? ?[\d.]+ ?s)");
  return RE2::FullMatch(cell, clock);
}

void PrintedNumbers::learn_from(std::string_view cell) {
  const std::optional<char> mark = evident_mark_in(cell);
  if (mark == '.') ++decimal_points_;
  if (mark == ',') ++decimal_commas_;
}

std::optional<Figure> PrintedNumbers::figure(std::string_view cell) const {
  const std::optional<TypedNumber> typed = typed_number(cell);
  if (!typed) return std::nullopt;
  if (const std::optional<char> evident = typed->evident_mark()) return typed->figure(*evident);
  if (given_mark_) return typed->figure(*given_mark_);
  return typed->figure(decimal_commas_ > decimal_points_ ? ',' : '.');
}

std::optional<double> PrintedNumbers::value(std::string_view cell) const {
  const std::optional<Figure> found = figure(cell);
  if (!found) return std::nullopt;
  return found->value;
}

}  // namespace laptime
