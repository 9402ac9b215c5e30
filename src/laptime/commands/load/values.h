// Parses values of `laptime load`'s options. Each function throws for text that is no such value.
#pragma once

#include <cmath>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/measuring.h"

namespace laptime::cli {

inline double parse_finite(const std::string& text) {
  const std::optional<double> number = parse_number<double>(trim(text));
  if (!number || !std::isfinite(*number)) throw Error("'" + text + "' is not a number");
  return *number;
}

inline int parse_tokens(const std::string& text, int min_count) {
  // Sums and multiples of lengths up to this still fit in an int.
  constexpr int kMaxTokens = 10'000'000;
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
