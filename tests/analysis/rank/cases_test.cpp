// Small traces, each modelled on a real file or on a public report of a profiler's fault.
#include "laptime/analysis/job/topology.h"
#include "laptime/explain/diff.h"
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

Job case_job(const std::string& name) {
  return read_job(source_path("tests/data/cases/" + name));
}

Nanos time_in(const Job& job, Tier tier) {
  Nanos total{};
  for (const Line& line : job.ledger.lines) {
    if (line.key.category != Category::kIdle && tier_of(line.key.category) == tier)
      total += line.time;
  }
  return total;
}

TEST(Cases, CollectivesWithTheIdZero) {
  const Job a = case_job("correlation-zero/a.json.gz");
  const Job b = case_job("correlation-zero/b.json.gz");
  const Cause cause = diff(a, b).causes.at(0);
  EXPECT_EQ(b.ledger.step, 2 * a.ledger.step);
  EXPECT_EQ(std::pair(cause.kind, cause.time), std::pair(CauseKind::kCommunication, Nanos(1ms)));
  EXPECT_EQ(codes(b.profile.warnings), Strings{"relinked-kernels"});
}

TEST(Cases, TwoKernelsWithOneId) {
  const Job a = case_job("correlation-shared/a.json.gz");
  const Job b = case_job("correlation-shared/b.json.gz");
  EXPECT_EQ(time_of(b, "mm"), time_of(a, "mm"));
  EXPECT_EQ(time_of(b, "gelu") - time_of(a, "gelu"), 1ms);
  EXPECT_EQ(diff(a, b).causes.at(0).summary, "B's kernels are 3x slower for gelu");
}

TEST(Cases, AllKernelsLost) {
  EXPECT_EQ(line_of(case_job("all-kernels-lost"), "mm").cost, Cost{});
}

TEST(Cases, TheLastKernelOverruns) {
  const Job job = case_job("last-kernel-overruns");
  EXPECT_EQ(job.ledger.step, 2ms);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"stream-overrun"});
}

TEST(Cases, AGraphIsPartlyLost) {
  const Job job = case_job("graph-partly-lost");
  EXPECT_EQ(time_in(job, Tier::kCompute), 9800us);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"missing-kernels"});
}

TEST(Cases, RocmsMarkersAreNoWorkAndItsCopiesNoCompute) {
  const Job job = case_job("rocm-marker-as-compute");
  EXPECT_EQ(job.ledger.step, 1ms);
  EXPECT_EQ(time_in(job, Tier::kCompute), 600us);
  EXPECT_EQ(time_of(job, "memcpy_h2d"), 200us);
}

TEST(Cases, AscendIsRefusedByName) {
  EXPECT_TRUE(has(error_of([] { case_job("ascend-no-device-work"); }), "an Ascend NPU profile"));
}

TEST(Cases, NsightsTablesHaveVersions) {
  const Job job = case_job("nsight-suffixed-tables");
  EXPECT_EQ(job.profile.ranks[0].steady_count(), 4);
  EXPECT_EQ(job.ledger.step, 1ms);
  EXPECT_EQ(time_in(job, Tier::kCompute), 800us);
}

TEST(Cases, ThePathOfACaptureWithNoSyncIsOnTheDevice) {
  const Job job = case_job("critical-path-all-host");
  const PathPiece longest = job.cross_rank.path.value().pieces.at(0);
  EXPECT_EQ(job.ledger.step, 10150us);
  EXPECT_EQ(std::pair(longest.kind, longest.time), std::pair(PathKind::kCompute, Nanos(10ms)));
}

TEST(Cases, TheFirstStepIsShortened) {
  EXPECT_EQ(case_job("first-step-shortened").ledger.step, 80ms);
}

TEST(Cases, ARankThatIsLastAtEveryCollectiveOfTwoStepsIsNamed) {
  EXPECT_EQ(case_job("straggler-denied/run").cross_rank.late_ranks, std::vector{3});
}

TEST(Cases, OneOfEightEqualRanksInOneStepIsNot) {
  EXPECT_EQ(case_job("noise-straggler/J").cross_rank.late_ranks, std::vector<int>{});
}

TEST(Cases, TheExchangeOfTokensAmongExpertsIsAnAllToAll) {
  EXPECT_EQ(topology_label(case_job("expert-all-to-all-as-compute").cross_rank.topology),
            "all-to-all");
}

TEST(Cases, AShardedOptimiserIsNoTensorParallelism) {
  EXPECT_EQ(topology_label(case_job("sharded-optimizer-as-tensor-parallel").cross_rank.topology),
            "FSDP 8");
}

}  // namespace
}  // namespace laptime::test
