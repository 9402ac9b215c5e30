#include <random>

#include "laptime/explain/diff.h"
#include "laptime/explain/wording/straggler_text.h"
#include "support/checks.h"
#include "support/ranks.h"

namespace laptime::test {
namespace {

std::vector<int> late_ranks(const Job& job) {
  std::vector<int> ranks;
  for (const Straggler& straggler : job.cross_rank.stragglers) ranks.push_back(straggler.rank);
  std::ranges::sort(ranks);
  return ranks;
}

Nanos rank_2_is_slow(int rank, int /*step*/) {
  return rank == 2 ? 6ms : 2ms;
}

Nanos all_alike(int /*rank*/, int /*step*/) {
  return 2ms;
}

TEST(Stragglers, ASlowDeviceIsBlamedForTheOthersWaiting) {
  const Job job = job_of(data_parallel(4, 3, rank_2_is_slow));
  ASSERT_EQ(late_ranks(job), std::vector{2});
  EXPECT_EQ(job.cross_rank.stragglers[0].caused, 3ms);
  EXPECT_EQ(job.cross_rank.stragglers[0].late_steps, 3);
  EXPECT_EQ(activity_text(job.cross_rank.stragglers[0]),
            "the same work takes it 4.00 ms longer in model");
  const Job one = job_of(data_parallel(4, 3, rank_2_is_slow), {.rank = 0});
  EXPECT_EQ(one.cross_rank.stragglers.at(0).caused, 4ms);
  const Job itself = job_of(data_parallel(4, 3, rank_2_is_slow), {.rank = 2});
  EXPECT_EQ(itself.cross_rank.late_ranks, std::vector{2});
  EXPECT_EQ(itself.cross_rank.straggling, 0ms);
}

TEST(Stragglers, TheSentenceGivesTheCostWhereItIsLessThanTheWaiting) {
  Job job = job_of(data_parallel(4, 3, rank_2_is_slow));
  EXPECT_TRUE(has(describe_stragglers(job).summary, "takes 3.00 ms per step: "));
  job.cross_rank.straggling = 2800us;
  EXPECT_TRUE(has(describe_stragglers(job).summary, "takes 3.00 ms per step and costs 2.80 ms"));
}

TEST(Stragglers, RanksThatTakeTurnsAreNotBlamed) {
  for (const int ranks : {4, 16}) {
    const Job job = job_of(
        data_parallel(ranks, 4, [](int rank, int step) { return rank == step ? 6ms : 2ms; }));
    EXPECT_GT(comm_time(job, kWaiting), 2ms);
    EXPECT_EQ(late_ranks(job), std::vector<int>{});
  }
}

TEST(Stragglers, NoiseIsRarelyBlamedEvenInThreeSteps) {
  int blamed = 0;
  for (unsigned seed = 0; seed < 50; ++seed) {
    const auto noisy = [&](int rank, int step) {
      return 1ms +
             1us * (std::mt19937(seed * 100 + static_cast<unsigned>(step * 10 + rank))() % 4000);
    };
    if (!job_of(data_parallel(8, 3, noisy)).cross_rank.stragglers.empty()) ++blamed;
  }
  EXPECT_LE(blamed, 2);
}

TEST(Stragglers, InOneStepARankMustStandOutFromTheOthersSpread) {
  const auto blamed_with = [](Nanos extra) {
    int blamed = 0;
    for (unsigned seed = 0; seed < 50; ++seed) {
      const auto noisy = [&](int rank, int /*step*/) {
        const auto noise = std::mt19937(seed * 100 + static_cast<unsigned>(rank))() % 800;
        return 4ms + 1us * noise + (rank == 5 ? extra : 0ms);
      };
      if (!job_of(data_parallel(8, 1, noisy)).cross_rank.stragglers.empty()) ++blamed;
    }
    return blamed;
  };
  EXPECT_LE(blamed_with(0ms), 1);
  EXPECT_GE(blamed_with(3ms), 49);
}

TEST(Stragglers, ThreeRanksInOneStepNeedMoreThanOrdinaryNoise) {
  const auto late_with = [](Nanos last) {
    const std::array<Nanos, 3> work{4ms, 4500us, last};
    return late_ranks(
        job_of(data_parallel(3, 1, [&](int rank, int) { return work.at(index_of(rank)); })));
  };
  EXPECT_EQ(late_with(5700us), std::vector<int>{});
  EXPECT_EQ(late_with(8ms), std::vector{2});
}

TEST(Stragglers, WaitingThatComputeHidesIsBlamedForTheTransferThatItPushesBack) {
  const auto job_with = [](Nanos stall) {
    std::vector ranks{rank_builder(0, 2), rank_builder(1, 2)};
    for (const int rank : {0, 1}) {
      const Nanos start = rank == 1 ? stall : 0ms;
      TraceBuilder& builder = ranks[index_of(rank)];
      builder.step(0ms, 9ms + stall).launch(start).kernel("gemm", start, 5ms);
      collective(builder.stream(8), {.ranks = {0, 1}}, start + 2us, {start + 1ms, 9ms + stall});
    }
    return job_of(ranks);
  };
  const Job a = job_with(0ms);
  const Job b = job_with(3ms);
  EXPECT_EQ(comm_time(b, kWaiting), 0ms);
  EXPECT_EQ(late_ranks(b), std::vector{1});
  const Cause cause = diff(a, b).causes.at(0);
  EXPECT_EQ(std::pair(cause.kind, cause.time), std::pair(CauseKind::kStraggler, Nanos(3ms)));
}

TEST(Stragglers, BlameGoesUpAOneWayPipelineOnAnyClock) {
  for (const Nanos ahead : {0s, 3s, -3s}) {
    std::vector<TraceBuilder> ranks;
    for (int rank = 0; rank < 4; ++rank) {
      TraceBuilder& builder = ranks.emplace_back(rank_builder(rank, 4, rank == 2 ? ahead : 0s));
      const Nanos arrives = 8ms + rank * 100us;
      const auto peer = [&](const char* name, const char* key, int other) {
        return Comm{
            name, {0, 1, 2, 3}, 8, std::string(", \"") + key + " Rank\": " + std::to_string(other)};
      };
      builder.step(0ms, 10ms);
      if (rank > 0) collective(builder, peer("recv", "Src", rank - 1), 0us, {0us, arrives});
      if (rank < 3) {
        collective(builder, peer("send", "Dst", rank + 1), arrives,
                   {arrives + 90us, arrives + 100us});
      }
    }
    const Job job = job_of(ranks);
    ASSERT_EQ(late_ranks(job), std::vector{0});
    EXPECT_NEAR(to_double(job.cross_rank.stragglers[0].caused), 6.1e6, 0.1e6);
  }
}

TEST(Stragglers, OneOfTwoThatIsAlwaysLastIsBlamedHoweverItsDelayVaries) {
  const Job job = job_of(data_parallel(
      2, 5, [](int rank, int step) { return 2ms + rank * (1 + step * step) * 300us; }));
  EXPECT_EQ(late_ranks(job), std::vector{1});
}

TEST(Stragglers, OneLongHiccupIsBlamed) {
  const Job job = job_of(
      data_parallel(4, 5, [](int rank, int step) { return rank == 1 && step == 3 ? 8ms : 2ms; }));
  ASSERT_EQ(late_ranks(job), std::vector{1});
  EXPECT_EQ(job.cross_rank.stragglers[0].late_steps, 1);
}

TEST(Stragglers, AllTheRanksOfASlowHostAreNamed) {
  const Job job = job_of(data_parallel(8, 4, [](int rank, int step) -> Nanos {
    return rank < 4 ? 2ms : 6ms + (rank == 5 ? 10us : 0us) + step * 1us;
  }));
  EXPECT_EQ(late_ranks(job), (std::vector{4, 5, 6, 7}));
}

TEST(Stragglers, BlameIsFollowedThroughAnotherGroup) {
  // Rank 3 holds up rank 2 in their pair, and so both hold up their peers in the other pair.
  std::vector<TraceBuilder> ranks;
  for (int rank = 0; rank < 4; ++rank) {
    TraceBuilder& builder = ranks.emplace_back(rank_builder(rank, 4).step(0ms, 10ms));
    const Nanos ready = rank == 3 ? 7ms : 1ms;
    const Nanos paired = rank >= 2 ? 8ms : 2ms;
    builder.launch(0us).kernel("gemm", 0us, ready);
    collective(builder, {.ranks = {rank / 2 * 2, rank / 2 * 2 + 1}}, 2us, {ready, paired});
    collective(builder, {.ranks = {rank % 2, rank % 2 + 2}}, 4us, {paired, 9ms});
  }
  const Job job = job_of(ranks);
  ASSERT_EQ(late_ranks(job), std::vector{3});
  EXPECT_EQ(job.cross_rank.stragglers[0].caused, 3 * 6000us / 4);
  EXPECT_EQ(job.cross_rank.stragglers[0].passed_on, 6000us / 4);
}

TEST(Stragglers, TheCauseTakesTheWaitingAndTheRanksOwnDelay) {
  const Job a = job_of(data_parallel(4, 3, all_alike));
  const Job b = job_of(data_parallel(4, 3, rank_2_is_slow));
  const Diff result = diff(a, b);
  // These steps have a fixed length, so the verdict is "same".
  const auto cause = std::ranges::find(result.offsets, CauseKind::kStraggler, &Cause::kind);
  ASSERT_NE(cause, result.offsets.end());
  EXPECT_EQ(cause->time, 4ms);
  EXPECT_TRUE(has(cause->advice, "clocks"));
}

TEST(Communication, ASlowerTransferBlamesNoRank) {
  const auto job_with = [](Nanos transfer) {
    std::vector ranks{rank_builder(0, 2), rank_builder(1, 2)};
    for (TraceBuilder& rank : ranks) {
      collective(rank.step(0ms, 10us + transfer), {.ranks = {0, 1}}, 0us, {10us, 10us + transfer});
    }
    return job_of(ranks);
  };
  const Job a = job_with(100us);
  const Job b = job_with(300us);
  const Cause cause = diff(a, b).causes.at(0);
  EXPECT_EQ(cause.kind, CauseKind::kCommunication);
  EXPECT_EQ(cause.time, 200us);
  EXPECT_EQ(cause.summary, "B spends 200 µs more per step in all-reduce: the transfers are slower");
}

TEST(Communication, LostOverlapIsToldFromASlowerLink) {
  const auto job_with = [](Nanos start) {
    TraceBuilder rank = rank_builder(0, 2).step(0ms, start + 1ms);
    rank.launch(0us).kernel("gemm", 0us, 2ms);
    return collective(rank.stream(8), {.ranks = {0, 1}}, 2us, {start, start + 1ms}).job();
  };
  const Job a = job_with(1ms);
  const Job b = job_with(2ms);
  const Cause cause = diff(a, b).causes.at(0);
  EXPECT_TRUE(has(cause.summary, "compute hides less of it"));
  EXPECT_TRUE(has(cause.advice, "traces of all ranks"));
}

}  // namespace
}  // namespace laptime::test
