// The rules for warm-up that traces and logs share.
#include "laptime/analysis/steps/warmup.h"

#include <gtest/gtest.h>

namespace laptime::test {
namespace {

TEST(Warmup, IsMostOfTheStepsOnlyAsFarAsTheyShowWhy) {
  const std::vector<Nanos> durations{900ms, 500ms, 300ms, 100ms, 100ms};
  EXPECT_EQ(count_warmup(durations, [](std::size_t) { return true; }), 3);
  EXPECT_EQ(count_warmup(durations, [](std::size_t) { return false; }), 1);
  EXPECT_EQ(count_logged_warmup(durations), 2);  // the steps in which JAX compiles
}

TEST(Warmup, NeedsNoReasonWhileItIsAtMostHalfOfTheSteps) {
  const std::vector<Nanos> durations{900ms, 500ms, 300ms, 100ms, 100ms, 100ms};
  EXPECT_EQ(count_warmup(durations, [](std::size_t) { return false; }), 3);
  EXPECT_EQ(count_logged_warmup(durations), 3);
}

TEST(Warmup, NoStepsHaveNone) {
  EXPECT_EQ(count_logged_warmup({}), 0);
}

}  // namespace
}  // namespace laptime::test
