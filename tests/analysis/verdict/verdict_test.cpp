#include "laptime/analysis/verdict/verdict.h"

#include "support/checks.h"
#include "support/runs.h"

namespace laptime::test {
namespace {

Judgement judged(const std::vector<Nanos>& a, const std::vector<Nanos>& b) {
  return judge(steps_of(a).job(), steps_of(b).job());
}

TEST(Verdict, IsSaidOfB) {
  EXPECT_EQ(judged({100ms, 101ms, 99ms}, {110ms, 111ms, 109ms}).verdict, Verdict::kSlower);
  EXPECT_EQ(judged({110ms, 111ms, 109ms}, {100ms, 101ms, 99ms}).verdict, Verdict::kFaster);
}

TEST(Verdict, IsSameBelowTheThreshold) {
  EXPECT_EQ(judged({100ms, 100ms}, {102'999us, 102'999us}).verdict, Verdict::kSame);
  EXPECT_EQ(judged({100ms, 100ms}, {103ms, 103ms}).verdict, Verdict::kSlower);
  EXPECT_EQ(judge(steps_of({100ms}).job(), steps_of({109ms}).job(), {.threshold = 0.1}).verdict,
            Verdict::kSame);
}

TEST(Verdict, IsUnsureWhenTheIntervalIncludesNoChange) {
  EXPECT_EQ(judged({100ms, 80ms, 120ms}, {90ms, 130ms, 110ms}).verdict, Verdict::kUnsure);
}

TEST(Verdict, OneStepHasNoInterval) {
  const Judgement judgement = judged({100ms}, {110ms, 111ms});
  EXPECT_EQ(judgement.verdict, Verdict::kSlower);
  EXPECT_FALSE(judgement.interval);
}

TEST(Verdict, CapturesWithoutStepsAreUnsureUnlessWhole) {
  const Job a = TraceBuilder().kernel("k", 0ms, 10ms).job();
  const Job b = TraceBuilder().kernel("k", 0ms, 20ms).job();
  EXPECT_EQ(judge(a, a).verdict, Verdict::kUnsure);
  EXPECT_EQ(judge(a, b, {.whole = true}).verdict, Verdict::kSlower);
  EXPECT_FALSE(pair_of(a, a, 0.05).gate->passed());
}

TEST(Verdict, IsUnsureWhenNoStepIsWhole) {
  const Job a = steps_of({100us}).job();
  const Job b = steps_of({50us}).launch(40us).job();
  EXPECT_EQ(judge(a, b).verdict, Verdict::kUnsure);
  EXPECT_FALSE(pair_of(a, b, 0.05).gate->passed());
}

}  // namespace
}  // namespace laptime::test
