#include <fmt/format.h>

#include "laptime/analysis/job/topology.h"
#include "support/checks.h"
#include "support/ranks.h"

namespace laptime::test {
namespace {

std::vector<TraceBuilder> one_step_each(int ranks) {
  std::vector<TraceBuilder> builders;
  builders.reserve(index_of(ranks));
  for (int rank = 0; rank < ranks; ++rank) {
    builders.push_back(rank_builder(rank, ranks).step(0us, 1ms));
  }
  return builders;
}

/// The `i`th of a series whose ends are unevenly spaced, as real ones are.
Interval ending(int i, Nanos length) {
  const Nanos end = (i + 1) * 1ms + (i * i * 37 % 101) * 3us;
  return {end - length, end};
}

TEST(Matching, TransferIsTheShortestDurationAndTheRestIsWaiting) {
  auto ranks = one_step_each(2);
  collective(ranks[0], {.ranks = {0, 1}}, 0us, {100us, 900us});
  collective(ranks[1], {.ranks = {0, 1}}, 0us, {700us, 900us});
  const Job job = job_of(ranks);
  const CollectiveTraffic& row = job.cross_rank.traffic.at(0);
  EXPECT_EQ(row.transfer, 200us);
  EXPECT_EQ(row.wait, 300us);
  EXPECT_EQ(row.algorithm, "ring LL");
  EXPECT_EQ(comm_time(job, kTransfer), 200us);
  EXPECT_EQ(comm_time(job, kWaiting), 300us);
  EXPECT_EQ(comm_time(job_of(ranks, {.rank = 0}), kWaiting), 600us);
  EXPECT_EQ(comm_time(job_of(ranks, {.rank = 1}), kWaiting), 0us);
}

TEST(Matching, OnlyWhatComputeLeavesExposedIsInTheLedger) {
  auto ranks = one_step_each(2);
  collective(ranks[0], {.ranks = {0, 1}}, 0us, {100us, 900us});
  ranks[0].stream(8).launch(2us).kernel("gemm", 50us, 450us).kernel("gemm", 850us, 100us);
  collective(ranks[1], {.ranks = {0, 1}}, 0us, {700us, 900us});
  const Job job = job_of(ranks, {.rank = 0});
  EXPECT_EQ(comm_time(job, kWaiting), 200us);
  EXPECT_EQ(comm_time(job, kTransfer), 150us);
  EXPECT_EQ(job.cross_rank.traffic.at(0).wait, 600us);
  EXPECT_EQ(job.cross_rank.traffic.at(0).under_compute, 450us);
}

TEST(Matching, BandwidthFollowsNcclTests) {
  struct Expected {
    const char* name;
    const char* sizes;
    double bytes;
    double factor;
  };
  for (const auto& [name, sizes, bytes, factor] :
       {Expected{"allreduce", "", 4000, 1.5}, Expected{"broadcast", "", 4000, 1},
        Expected{"all_to_allv", "", 4000, 0.75},
        Expected{"_allgather_base", R"(, "Out msg nelems": 4000)", 16000, 0.75},
        Expected{"_reduce_scatter_base", R"(, "Out msg nelems": 250)", 4000, 0.75}}) {
    auto ranks = one_step_each(4);
    for (TraceBuilder& rank : ranks) {
      collective(rank, {name, {0, 1, 2, 3}, 1000, sizes}, 0us, {10us, 11us});
    }
    const CollectiveTraffic row = job_of(ranks).cross_rank.traffic.at(0);
    EXPECT_EQ(row.bytes, bytes) << name;
    EXPECT_EQ(row.algorithm_bandwidth(), bytes / 1000) << name;
    EXPECT_EQ(row.bus_bandwidth(), bytes / 1000 * factor) << name;
  }
}

TEST(Matching, AnUnevenAllToAllHasTheSizeOfItsLargestPart) {
  auto ranks = one_step_each(2);
  collective(ranks[0], {"all_to_allv", {0, 1}, 100}, 0us, {10us, 20us});
  collective(ranks[1], {"all_to_allv", {0, 1}, 300}, 0us, {10us, 20us});
  const Job job = job_of(ranks);
  ASSERT_EQ(job.cross_rank.traffic.size(), 1);
  EXPECT_EQ(job.cross_rank.traffic[0].bytes, 1200);
}

TEST(Matching, GroupsAreKeptApart) {
  auto ranks = one_step_each(4);
  for (const int rank : {0, 1}) {
    collective(ranks[index_of(rank)], {.ranks = {0, 1}}, 0us, {10us, 20us});
  }
  for (const int rank : {2, 3}) {
    collective(ranks[index_of(rank)], {.ranks = {2, 3}}, 0us, {10us, 500us});
  }
  const Job job = job_of(ranks);
  EXPECT_EQ(comm_time(job, kWaiting), 0us);
  EXPECT_EQ(job.cross_rank.traffic.at(0).group.ranks, (std::vector{2, 3}));
  EXPECT_EQ(job.cross_rank.traffic.at(0).transfer, 490us);
}

TEST(Matching, SequenceNumbersOutrankOrder) {
  auto ranks = one_step_each(2);
  const auto numbered = [](int n) {
    return Comm{.ranks = {0, 1}, .more = fmt::format(R"(, "Seq": {})", n)};
  };
  collective(ranks[0], numbered(7), 0us, {10us, 20us});
  collective(ranks[0], numbered(8), 2us, {100us, 400us});
  collective(ranks[1], numbered(8), 0us, {300us, 400us});
  collective(ranks[1], numbered(9), 2us, {500us, 510us});
  const Job job = job_of(ranks, {.rank = 0});
  EXPECT_EQ(comm_time(job, kWaiting), 200us);
  EXPECT_EQ(comm_time(job, ""), 10us);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"unmatched-collectives"});
}

/// Rank 0 waits 50 µs in each call. Rank 1 has only the calls that `kept` accepts.
Job with_calls(const std::function<bool(int)>& kept, Nanos ahead, int first_of_rank_0 = 0) {
  std::vector ranks{rank_builder(0, 2), rank_builder(1, 2, ahead)};
  for (int i = 0; i < 12; ++i) {
    if (i >= first_of_rank_0) collective(ranks[0], {.ranks = {0, 1}}, i * 1ms, ending(i, 150us));
    if (kept(i)) collective(ranks[1], {.ranks = {0, 1}}, i * 1ms, ending(i, 100us));
  }
  // The one step has no number, as in a capture that was started from outside.
  for (TraceBuilder& rank : ranks) rank.annotation("ProfilerStep#", 0ms, 13ms);
  return job_of(ranks);
}

TEST(Matching, CapturesThatAreCutAtDifferentCallsLineUpOnAnyClock) {
  for (const Nanos ahead : {0s, 3s}) {
    const Job late_start = with_calls([](int i) { return i >= 3; }, ahead);
    EXPECT_EQ(late_start.cross_rank.matched, 18);
    EXPECT_EQ(late_start.cross_rank.clocks.at(1).offset, ahead);
    const Job one_lost = with_calls([](int i) { return i != 7; }, ahead);
    EXPECT_EQ(one_lost.cross_rank.matched, 22);
    EXPECT_EQ(one_lost.cross_rank.clocks.at(1).offset, ahead);
    EXPECT_EQ(comm_time(one_lost, kWaiting), 11 * 50us / 2);
  }
}

TEST(Matching, AsManyCallsNeedNotBeTheSameCalls) {
  const Job job = with_calls([](int i) { return i < 10; }, 0s, 2);
  EXPECT_EQ(job.cross_rank.matched, 16);
  EXPECT_EQ(job.cross_rank.clocks.at(1).offset, 0s);
}

TEST(Matching, StepsOfDifferentNumbersAreNotMatched) {
  std::vector ranks{rank_builder(0, 2), rank_builder(1, 2)};
  ranks[0].annotation("ProfilerStep#1", 0ms, 1ms);
  ranks[1].annotation("ProfilerStep#9", 9ms, 1ms);
  collective(ranks[0], {.ranks = {0, 1}}, 0ms, {10us, 20us});
  collective(ranks[1], {.ranks = {0, 1}}, 9ms, {9010us, 9500us});
  const Job job = job_of(ranks);
  EXPECT_EQ(job.cross_rank.traffic.at(0).transfer, std::nullopt);
  EXPECT_EQ(codes(job.profile.warnings), (Strings{"unmatched-collectives", "ranks-apart"}));
}

TEST(Matching, WithoutArgumentsGroupsShowInWhenTheyEnd) {
  std::vector<TraceBuilder> ranks;
  for (int rank = 0; rank < 4; ++rank) {
    TraceBuilder& builder = ranks.emplace_back(rank_builder(rank, 4).step(0ms, 13ms));
    for (int i = 0; i < 12; ++i) {
      const Nanos drift = rank % 2 * (i * 53 % 17) * 9us;
      const Interval times = ending(i, rank % 2 == 0 ? 100us : 300us);
      collective(builder, {}, i * 1ms, {times.start + drift, times.end + drift});
    }
  }
  const Job job = job_of(ranks);
  EXPECT_EQ(job.cross_rank.matched, 48);
  EXPECT_EQ(comm_time(job, kWaiting), 0us);
  EXPECT_EQ(job.cross_rank.traffic.at(0).group.ranks, (std::vector{1, 3}));
  EXPECT_EQ(job.cross_rank.traffic.at(1).group.ranks, (std::vector{0, 2}));
}

TEST(Matching, ASendIsMatchedWithItsReceive) {
  auto ranks = one_step_each(3);
  const auto message = [](const char* name, const char* key, int peer) {
    return Comm{name, {0, 1, 2}, 1000, fmt::format(R"(, "{} Rank": {})", key, peer)};
  };
  collective(ranks[0], message("send", "Dst", 1), 0us, {100us, 110us});
  collective(ranks[1], message("recv", "Src", 0), 0us, {10us, 110us});
  collective(ranks[1], message("send", "Dst", 2), 2us, {200us, 230us});
  collective(ranks[2], message("recv", "Src", 1), 0us, {10us, 230us});
  EXPECT_EQ(comm_time(job_of(ranks, {.rank = 1}), kWaiting), 90us);
  EXPECT_EQ(comm_time(job_of(ranks, {.rank = 2}), kWaiting), 190us);
  EXPECT_EQ(topology_label(job_of(ranks).cross_rank.topology), "pipeline 3");
}

TEST(Matching, ASendThatMayHaveEndedInABufferShowsNoBandwidth) {
  const auto timed_calls = [](Interval send, Interval receive) {
    auto ranks = one_step_each(2);
    collective(ranks[0], {"send", {0, 1}, 1000, R"(, "Dst Rank": 1)"}, 0us, send);
    collective(ranks[1], {"recv", {0, 1}, 1000, R"(, "Src Rank": 0)"}, 0us, receive);
    return job_of(ranks).cross_rank.traffic.at(0).whole_calls;
  };
  EXPECT_EQ(timed_calls({10us, 11us}, {10us, 110us}), 0);
  EXPECT_EQ(timed_calls({10us, 110us}, {60us, 110us}), 1);
}

TEST(Topology, TheHostsAllReduceIsTensorParallelOnlyInTheForwardPass) {
  const auto label = [](Nanos reduced) {
    auto ranks = one_step_each(2);
    for (TraceBuilder& rank : ranks) {
      rank.op("aten::mm", 10us, 10us).op("aten::mm", 100us, 10us);
      rank.op("autograd::engine::evaluate_function: MmBackward0", 200us, 100us);
      rank.op("aten::mm", 400us, 10us);  // of the next micro-batch
      rank.op("c10d::allreduce_", reduced, 2us);
      rank.thread(2).annotation("gloo:all_reduce", reduced + 20us, 30us);
    }
    return topology_label(job_of(ranks).cross_rank.topology);
  };
  EXPECT_EQ(label(30us), "TP 2");
  EXPECT_EQ(label(290us), "DDP 2");
  EXPECT_EQ(label(500us), "DDP 2");
}

TEST(Matching, ABatchTakesTheArgumentsOfTheOperatorsBeforeIt) {
  auto ranks = one_step_each(2);
  for (const int rank : {0, 1}) {
    // Older traces give a peer only by its place in the group.
    const std::string peer = fmt::format(R"(, "Rank": {})", 1 - rank);
    TraceBuilder& builder = ranks[index_of(rank)];
    builder.op("record_param_comms", 1us, 1us, Comm{"send", {0, 1}, 1000, peer}.arguments());
    builder.op("record_param_comms", 3us, 1us, Comm{"recv", {0, 1}, 1000, peer}.arguments());
    collective(builder, {.name = "batch"}, 5us, {10us + rank * 80us, 100us});
  }
  const Job job = job_of(ranks);
  EXPECT_EQ(job.cross_rank.traffic.at(0).operation, "send_recv");
  EXPECT_EQ(job.cross_rank.traffic.at(0).bytes, 4000);
  EXPECT_EQ(job.cross_rank.traffic.at(0).wait, 40us);
  EXPECT_EQ(topology_label(job.cross_rank.topology), "ring 2");
}

TEST(Matching, ACutListOfRanksIsCompleted) {
  TraceBuilder rank = rank_builder(0, 128).step(0us, 1ms);
  rank.launch(0us).kernel("ncclDevKernel_AllReduce", 10us, 10us,
                          R"("Collective name": "allreduce", "Group size": 64, )"
                          R"("Process Group Ranks": "[0, 2, 4, ..., 126]")");
  const CollectiveTraffic row = rank.job().cross_rank.traffic.at(0);
  EXPECT_EQ(row.group.ranks.size(), 64);
  EXPECT_EQ(row.group.ranks.at(40), 80);
  EXPECT_EQ(row.transfer, std::nullopt);
  EXPECT_EQ(row.bus_bandwidth(), std::nullopt);
}

TEST(Matching, TheDevicesOfOneProcessAreMatchedWithEachOther) {
  TraceBuilder process;
  collective(process.step(0us, 1ms).device(0), {}, 0us, {100us, 500us});
  collective(process.device(1), {}, 2us, {400us, 500us});
  EXPECT_EQ(comm_time(process.job(), kWaiting), 150us);
}

TEST(Matching, BandwidthComesFromCallsThatAllRanksShow) {
  std::vector ranks{rank_builder(0, 3), rank_builder(1, 3), rank_builder(2, 3)};
  for (int step = 0; step < 2; ++step) {
    for (const int rank : {0, 1, 2}) {
      if (rank == 2 && step == 1) continue;
      const Nanos start = step * 1ms;
      collective(ranks[index_of(rank)].step(start, 1ms), {.ranks = {0, 1, 2}, .elements = 25'000},
                 start, {start + (rank == 2 ? 800us : 100us), start + 900us});
    }
  }
  const Job job = job_of(ranks);
  EXPECT_EQ(job.cross_rank.traffic.at(0).algorithm_bandwidth(), 1);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"partly-matched"});
}

TEST(Matching, AHostsRecordOfACollectiveIsNotMatchedWithAKernel) {
  auto ranks = one_step_each(2);
  collective(ranks[0], {}, 0us, {100us, 900us});
  ranks[1].annotation("nccl:all_reduce", 0us, 4us);
  EXPECT_EQ(job_of(ranks, {.rank = 1}).cross_rank.matched, 0);
}

TEST(Clocks, AnOffsetThatIsShorterThanEveryWaitIsStillFound) {
  std::vector ranks{rank_builder(0, 2), rank_builder(1, 2, 300us)};
  for (int i = 0; i < 4; ++i) {
    collective(ranks[0], {.ranks = {0, 1}}, i * 1ms, ending(i, 800us));
    collective(ranks[1], {.ranks = {0, 1}}, i * 1ms, ending(i, 50us));
  }
  for (TraceBuilder& rank : ranks) rank.step(0ms, 5ms);
  EXPECT_EQ(job_of(ranks).cross_rank.clocks.at(1).offset, 300us);
}

TEST(Clocks, RanksThatCollectivesJoinMoveAsOne) {
  // Two stages of two ranks. Each pair's sends take a time of their own.
  std::vector<TraceBuilder> ranks;
  for (int rank = 0; rank < 4; ++rank) {
    TraceBuilder& builder = ranks.emplace_back(rank_builder(rank, 4, rank / 2 * 3s).step(0ms, 9ms));
    collective(builder, {.ranks = {rank / 2 * 2, rank / 2 * 2 + 1}}, 0us, {10us, 20us});
    for (const int turn : {0, 1}) {
      const bool sends = rank / 2 == turn;
      const Nanos start = (1 + turn * 4) * 1ms;
      const Comm comm{sends ? "send" : "recv",
                      {rank % 2, rank % 2 + 2},
                      8,
                      fmt::format(R"(, "Dst Rank": {})", rank ^ 2)};
      collective(builder, comm, start, {start, start + (sends ? 10us : (1 + rank) * 500us)});
    }
  }
  const Job job = job_of(ranks);
  EXPECT_EQ(job.cross_rank.clocks.at(1).offset, 0s);
  EXPECT_EQ(job.cross_rank.clocks.at(2).offset, job.cross_rank.clocks.at(3).offset);
  EXPECT_LT(abs(job.cross_rank.clocks.at(2).offset - 3s), 2ms);
}

TEST(Clocks, TheOddOneOutIsShiftedEvenIfItIsRank0) {
  std::vector ranks{rank_builder(0, 3, -2s), rank_builder(1, 3), rank_builder(2, 3, 5us)};
  for (TraceBuilder& rank : ranks) {
    for (int i = 0; i < 4; ++i) collective(rank, {.ranks = {0, 1, 2}}, i * 1ms, ending(i, 100us));
    rank.step(0ms, 5ms);
  }
  const Job job = job_of(ranks);
  EXPECT_EQ(job.cross_rank.clocks.at(0).offset, -2s);
  EXPECT_EQ(job.cross_rank.clocks.at(1).offset, 0s);
  EXPECT_EQ(job.cross_rank.clocks.at(2).offset, 0s);
  EXPECT_EQ(job.cross_rank.clocks.at(2).estimate, 5us);
  EXPECT_EQ(codes(job.profile.warnings), Strings{"clock-offset"});
}

}  // namespace
}  // namespace laptime::test
