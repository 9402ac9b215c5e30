// Runs a property on random cases. The seed is fixed; LAPTIME_SEED varies it.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>

#include "laptime/base/text.h"

namespace laptime::test {

constexpr int kPropertyCases = 200;

inline void check(void (*property)()) {
  const char* seed = std::getenv("LAPTIME_SEED");
  rc::detail::TestParams parameters;
  parameters.seed = parse_number<std::uint64_t>(seed == nullptr ? "" : seed).value_or(1);
  parameters.maxSuccess = kPropertyCases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace laptime::test
