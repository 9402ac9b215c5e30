// Parses values of `laptime load`'s options. Each function throws for text that is no such value.
#pragma once

#include <re2/re2.h>

#include <cmath>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/measuring.h"
#include "laptime/measure/load/plan.h"
#include "laptime/measure/run/runner.h"

namespace laptime::cli {

inline double parse_finite(const std::string& text) {
  const std::optional<double> number = parse_number<double>(trim(text));
  if (!number || !std::isfinite(*number)) throw Error("'" + text + "' is not a number");
  return *number;
}

inline double parse_positive(std::string_view text) {
  // The inverse of a smaller rate would be a time that overflows.
  constexpr double kMinPositive = 1e-6;
  const double number = parse_number<double>(lower_case(trim(text))).value_or(0);
  if (!(number >= kMinPositive)) throw Error("'" + std::string(text) + "' is not a number above 0");
  return number;
}

inline Nanos parse_duration_or_zero(const std::string& text) {
  if (RE2::FullMatch(text, R"(\s*0+(\.0*)?\s*(ms|s)?\s*)")) return 0ns;
  return parse_duration(text);
}

inline int parse_tokens(const std::string& text, int min_count) {
  const int count = parse_count(text, min_count);
  if (count > kMaxTokens) throw Error("'" + text + "' is over ten million");
  return count;
}

inline Object parse_json_object(const std::string& text) {
  const Value json = parse_json(text);
  if (json.as<Object>() == nullptr) throw Error("is not a JSON object");
  return members_of(json);
}

}  // namespace laptime::cli
