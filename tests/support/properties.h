// Runs a property on random cases. LAPTIME_SEED varies their seed, and LAPTIME_CASES their number.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <cstdlib>
#include <sstream>

#include "laptime/base/text.h"

namespace laptime::test {

constexpr int kPropertyCases = 200;

template <typename Number>
Number number_from_environment(const char* name, Number otherwise) {
  const char* text = std::getenv(name);
  return parse_number<Number>(text == nullptr ? "" : text).value_or(otherwise);
}

/// A property whose cases are large can ask for a `share` of the usual number.
inline void check(void (*property)(), double share = 1) {
  rc::detail::TestParams parameters;
  parameters.seed = number_from_environment<std::uint64_t>("LAPTIME_SEED", 1);
  parameters.maxSuccess =
      static_cast<int>(std::ceil(share * number_from_environment("LAPTIME_CASES", kPropertyCases)));
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace laptime::test
