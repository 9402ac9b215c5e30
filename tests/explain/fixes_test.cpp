// The step that each finding's fix is predicted to leave, and the verdict without the profiler.
#include "laptime/explain/diff.h"
#include "laptime/explain/findings.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/timed_loop.h"

namespace laptime::test {
namespace {

std::vector<Finding> forecast_findings(const Job& job) {
  std::vector<Finding> findings = find_findings(job, Roofline(job, {}));
  EXPECT_TRUE(std::ranges::is_sorted(
      findings, {}, [](const Finding& one) { return one.predicted_step.value().time; }));
  return findings;
}

double fixed_ms(const Finding& finding) {
  return to_double(finding.predicted_step.value().time) / 1e6;
}

TEST(Fixes, ASlowKernelInAStepThatTheHostLimitsGainsNothingAndComesLast) {
  const std::string odd = inputs({{4096, 1023}, {1023, 1023}});
  const auto body = [&](TimedLoop& loop, int) {
    for (int i = 0; i < 10; ++i) loop.host(500us).op("aten::mm", odd, "gemm", 400us);
  };
  const std::vector<Finding> findings = forecast_findings(TimedLoop().steps(4, body).trace.job());
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].kind, CauseKind::kLaunchBound);
  EXPECT_GT(findings[1].time, 3 * findings[0].time);
  EXPECT_EQ(findings[1].forecast,
            "Predicted to gain nothing once fixed: the host limits the step.");
}

TEST(Fixes, PinnedMemoryStillTakesTheBusesTime) {
  const auto body = [](TimedLoop& loop, int) {
    loop.upload(104'000'000, 10ms).kernel("k", 5ms).sync();
  };
  const Finding first = forecast_findings(TimedLoop().steps(4, body).trace.job()).at(0);
  EXPECT_EQ(first.kind, CauseKind::kCopy);
  EXPECT_NEAR(fixed_ms(first), 2 + 5, 0.02);
}

TEST(Fixes, ASyncIsNotCreditedWithTheStallThatItExposes) {
  const auto body = [](TimedLoop& loop, int) {
    loop.host(10ms, "load_batch").kernel("a", 20ms).sync().host(800us).kernel("b", 10us);
  };
  const std::vector<Finding> findings = forecast_findings(TimedLoop().steps(4, body).trace.job());
  EXPECT_EQ(findings.at(0).kind, CauseKind::kHostStall);
  EXPECT_NEAR(fixed_ms(findings[0]), 20.8, 0.05);
  EXPECT_TRUE(has(findings.at(1).forecast, "could also hide"));
}

TEST(Fixes, RecordedFaultsLeaveTheStepOfTheRunWithoutThem) {
  const auto expect_mended = [](const std::string& faulty, const std::string& sound,
                                CauseKind kind) {
    const Finding first = forecast_findings(read_job(source_path(faulty))).at(0);
    const double real =
        to_double(read_job(source_path(sound)).predicted_unprofiled_step.value().time) / 1e6;
    EXPECT_EQ(first.kind, kind) << faulty;
    EXPECT_NEAR(fixed_ms(first), real, 0.1 * real) << faulty;
  };
  expect_mended("tests/data/pairs/llama-odd-hidden.json.gz", "tests/data/pairs/llama.json.gz",
                CauseKind::kShape);
  expect_mended("examples/ulysses.tar.zst/u4_r1_late", "examples/ulysses.tar.zst/u4_r1",
                CauseKind::kStraggler);
}

/// In each step the host launches one kernel, and then spends 8 µs on each operator.
Job with_operators(int operators, Nanos kernel) {
  const auto body = [&](TimedLoop& loop, int) {
    loop.kernel("k", kernel).operators(operators, 8us);
  };
  return TimedLoop().steps(8, body).trace.job({});
}

TEST(Unprofiled, ASlowdownThatOnlyTheProfilerMakesIsNotCalledSlower) {
  const Job a = with_operators(10, 700us);
  const Judgement of_profiler = judge(a, with_operators(120, 700us));
  EXPECT_EQ(of_profiler.verdict, Verdict::kUnsure);
  EXPECT_LT(abs(of_profiler.without_profiler.value()), 5us);
  EXPECT_EQ(judge(with_operators(120, 700us), a).verdict, Verdict::kUnsure);
  EXPECT_EQ(judge(a, with_operators(400, 700us)).verdict, Verdict::kSlower);
}

TEST(Unprofiled, ASlowdownThatTheProfilerHidesIsNotCalledTheSame) {
  const auto body = [](TimedLoop& loop, int) { loop.kernel("k", 100us).host(800us); };
  const Judgement hidden =
      judge(with_operators(100, 100us), TimedLoop().steps(8, body).trace.job());
  EXPECT_EQ(hidden.verdict, Verdict::kUnsure);
  EXPECT_NEAR(to_double(hidden.without_profiler.value()), 0.41 * 800e3 + 2 * 55e3, 5e3);
}

}  // namespace
}  // namespace laptime::test
