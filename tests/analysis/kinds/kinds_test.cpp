#include "support/checks.h"
#include "support/files.h"
#include "support/servers.h"

namespace laptime::test {
namespace {

using Marks = StepsBuilder::Marks;

std::vector<Op> training_step(std::int64_t tokens = 1000) {
  const Nanos time = tokens * 10us;
  Op forward = mm(tokens, 512, 512, time);
  forward.kernel = tokens > 1000 ? "large_gemm" : "small_gemm";
  return {forward, {"MmBackward0", "", 2 * time, "gemm_backward"}};
}

std::vector<Op> with(std::vector<Op> step, const Op& more) {
  step.push_back(more);
  return step;
}

TEST(Kinds, EqualStepsAreOne) {
  StepsBuilder loop(Marks::kProfiler);
  for (int step = 0; step < 4; ++step) loop.step(training_step());
  EXPECT_EQ(kinds_in(loop.job()), Strings{"4 x step"});
  EXPECT_FALSE(loop.job().kinds.serves);
}

TEST(Kinds, ShapesThatVaryFreelyAreOneKindWithSizes) {
  StepsBuilder loop(Marks::kProfiler);
  for (const int tokens : {4000, 200, 900, 1100}) loop.step(training_step(tokens));
  const Job job = loop.job();
  EXPECT_EQ(kinds_in(job), Strings{"4 x step"});
  EXPECT_EQ(job.profile.ranks[0].steps[1].size, 200);
}

TEST(Kinds, AnEvaluationIsOneWithItsPeriod) {
  StepsBuilder loop(Marks::kProfiler);
  for (int step = 0; step < 8; ++step) {
    loop.step(step % 4 == 0 ? with(training_step(), mm(1000, 512, 512, 10ms)) : training_step());
  }
  const Job job = loop.job();
  EXPECT_EQ(kinds_in(job), (Strings{"6 x step", "2 x step with evaluation"}));
  EXPECT_EQ(job.kinds.groups[1].kind.period, 4);
}

TEST(Kinds, AnAnnotationNamesWhatAStepAdds) {
  StepsBuilder loop(Marks::kNone);
  for (int step = 0; step < 4; ++step) {
    const Nanos start = loop.now();
    loop.step(training_step());
    if (step == 2) loop.trace().annotation("save_model", loop.now(), 100ms);
    if (step == 2) loop.pause(100ms);
    loop.trace().step(start, loop.now() - start);
  }
  EXPECT_EQ(kinds_in(loop.job()), (Strings{"3 x step", "1 x step with save_model"}));
}

TEST(Kinds, WorkOnTheHostAloneShowsByItsPeriod) {
  std::vector<Nanos> lengths(12, 10ms);
  lengths[2] = lengths[6] = lengths[10] = 30ms;
  EXPECT_EQ(kinds_in(steps_of(lengths).job()), (Strings{"9 x step", "3 x 1 step in 4"}));
}

TEST(Kinds, AFirstStepThatSetsThingsUpIsWarmUp) {
  StepsBuilder loop(Marks::kProfiler);
  loop.step(with(training_step(), {"aten::fill_", "", 20ms, "fill"}));
  for (int step = 0; step < 3; ++step) loop.step(training_step());
  EXPECT_EQ(kinds_in(loop.job()), Strings{"3 x step"});
}

TEST(Kinds, AFirstStepOfOtherWorkIsNoWarmUp) {
  StepsBuilder loop(Marks::kProfiler);
  loop.step({mm(8192, 4096, 4096, 40ms)});
  for (int step = 0; step < 3; ++step) loop.step({mm(1, 4096, 4096, 5ms)});
  EXPECT_EQ(kinds_in(loop.job()), (Strings{"1 x prefill", "3 x decode"}));
}

TEST(Kinds, AStepThatCompilesIsNoKindOfItsOwn) {
  StepsBuilder loop(Marks::kProfiler);
  for (int step = 0; step < 4; ++step) {
    if (step == 2) loop.trace().call("cuModuleLoadData", loop.now(), 20ms);
    loop.step(step == 2 ? with(training_step(), {"aten::randn", "", 20ms, "tuning"})
                        : training_step());
  }
  EXPECT_EQ(kinds_in(loop.job()), Strings{"4 x step"});
}

TEST(Kinds, OfRecordedGradientAccumulation) {
  const Job job = read_job(source_path("tests/data/kinds/accumulate-4.json.zst"));
  const std::vector<GroupTimes> kinds = job.kinds.by_kind();
  ASSERT_EQ(kinds.size(), 2);
  EXPECT_EQ(kinds[1].kind.name, "step with optimiser");
  EXPECT_EQ(kinds[1].kind.period, 4);
}

}  // namespace
}  // namespace laptime::test
