// Causes from traces, beside a change that was measured without the profiler.
#include <gtest/gtest.h>

#include "support/eager_causes.h"

namespace laptime::test {
namespace {

/// B has a GEMM that takes 2 ms longer, and a stall of about 9 ms.
std::map<CauseKind, Nanos> causes_given(Nanos unprofiled_change) {
  const auto loop_with = [](Nanos product, Nanos stall) {
    return EagerLoop::run([=](EagerLoop& loop, int /*step*/) {
      loop.pause(stall, {"train.py(3): prepare"}).launch(mm(512, 512, 512, product));
    });
  };
  const Job a = loop_with(10ms, 1ms);
  const Job b = loop_with(12ms, 10ms);
  const Judgement whole{.verdict = Verdict::kSlower, .a = 10ms, .b = 10ms + unprofiled_change};
  std::map<CauseKind, Nanos> times;
  for (const Cause& cause : diff(a, b, {}, whole).causes) times[cause.kind] += cause.time;
  return times;
}

TEST(Scaling, TimeOnTheHostShrinksAndTimeOnTheDeviceStays) {
  std::map<CauseKind, Nanos> times = causes_given(5ms);
  EXPECT_EQ(times[CauseKind::kKernel], 2ms);
  EXPECT_LT(abs(times[CauseKind::kHostStall] - 3ms), 1us);
  EXPECT_LT(abs(times[CauseKind::kOther]), 1us);
}

TEST(Scaling, AStallThatOnlyTheProfilerMadeIsNoCause) {
  EXPECT_FALSE(causes_given(2ms).contains(CauseKind::kHostStall));
}

TEST(Scaling, NoCauseGrows) {
  std::map<CauseKind, Nanos> times = causes_given(20ms);
  EXPECT_LE(times[CauseKind::kHostStall], 9ms);
  EXPECT_GE(times[CauseKind::kOther], 9ms);
}

}  // namespace
}  // namespace laptime::test
