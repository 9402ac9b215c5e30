#include "support/checks.h"
#include "support/ranks.h"

namespace laptime::test {
namespace {

Nanos on_path(const Job& job, PathKind kind, std::optional<int> rank = std::nullopt) {
  Nanos total{};
  for (const PathPiece& piece : job.cross_rank.path.value().pieces) {
    if (piece.kind == kind && piece.rank == rank.value_or(piece.rank)) total += piece.time;
  }
  return total;
}

TEST(CriticalPath, WorkThatEndsEarlyIsNotOnIt) {
  TraceBuilder trace;
  trace.step(0us, 10us).launch(0us).kernel("long", 1us, 999us);
  const Job job = trace.stream(8).launch(2us).kernel("short", 3us, 500us).job();
  EXPECT_EQ(on_path(job, PathKind::kCompute), 999us);
  EXPECT_EQ(on_path(job, PathKind::kHost), 1us);
}

TEST(CriticalPath, StepsThatEndJustAfterTheirWorkWaitedForItThoughNoSyncShows) {
  const auto compute_on_path = [](Nanos kernel) {
    TraceBuilder trace;
    for (int i = 0; i < 3; ++i)
      trace.step(i * 1ms, 1ms).launch(i * 1ms).kernel("k", i * 1ms + 10us, kernel);
    return on_path(trace.job(), PathKind::kCompute);
  };
  EXPECT_EQ(compute_on_path(950us), 950us);
  EXPECT_EQ(compute_on_path(500us), 0us);
}

TEST(CriticalPath, AThreadThatOnlyPollsIsNotOnIt) {
  TraceBuilder trace;
  trace.launch(0us).kernel("long", 1us, 999us).thread(2).frame("threading.py: wait", 0us, 1ms);
  EXPECT_EQ(on_path(trace.call("cudaEventQuery", 995us, 5us).job(), PathKind::kCompute), 999us);
}

TEST(CriticalPath, ItFollowsAWaitFromOneStreamToAnother) {
  TraceBuilder trace;
  trace.step(0us, 10us).call("cudaMemcpyAsync", 0us, 1us).copy("Memcpy HtoD", 1us, 599us, 8);
  const Job job = trace.stream(8).launch(2us).kernel("gemm", 602us, 398us).job();
  EXPECT_EQ(on_path(job, PathKind::kCopy), 599us);
  EXPECT_EQ(on_path(job, PathKind::kQueue), 2us);
  EXPECT_EQ(on_path(job, PathKind::kCompute), 398us);
}

TEST(CriticalPath, ItGoesBackToTheHostThroughASync) {
  TraceBuilder trace;
  trace.step(0ms, 4ms)
      .launch(0us)
      .kernel("first", 1us, 999us)
      .call("cudaStreamSynchronize", 2us, 998us);
  const Job job =
      trace.annotation("think", 1ms, 2ms).launch(3ms).kernel("second", 3001us, 999us).job();
  EXPECT_EQ(job.cross_rank.path->pieces.at(0).scope, "think");
  EXPECT_EQ(job.cross_rank.path->pieces.at(0).time, 2ms);
  // The host is still in its step when the second kernel ends.
  EXPECT_EQ(on_path(job, PathKind::kCompute) + on_path(job, PathKind::kHost), 4ms);
  EXPECT_EQ(job.cross_rank.path->what_if.no_host_gaps, 1998us);
  EXPECT_EQ(job.cross_rank.path->what_if.comm_hidden, std::nullopt);
}

/// Rank 1 computes for 6 ms and rank 0 for 2, then the all-reduce takes 1. The host is no limit.
Job unbalanced_pair() {
  std::vector ranks{rank_builder(0, 2), rank_builder(1, 2)};
  for (const int rank : {0, 1}) {
    TraceBuilder& builder = ranks[index_of(rank)];
    const Nanos work = rank == 1 ? 6ms : 2ms;
    builder.step(0us, 4us).launch(0us).kernel("gemm", 0us, work);
    collective(builder, {.ranks = {0, 1}}, 2us, {work, 7ms});
  }
  return job_of(ranks);
}

TEST(CriticalPath, ItCrossesToTheRankThatCameLast) {
  const Job job = unbalanced_pair();
  EXPECT_EQ(on_path(job, PathKind::kCompute, 1), 6ms);
  EXPECT_EQ(on_path(job, PathKind::kCompute, 0), 0ms);
  EXPECT_EQ(on_path(job, PathKind::kComm), 1ms);
}

TEST(WhatIf, NoBoundPromisesWhatTheSlowRankRulesOut) {
  const WhatIf bounds = unbalanced_pair().cross_rank.path->what_if;
  EXPECT_EQ(bounds.no_waiting, 5ms);
  EXPECT_EQ(bounds.no_stragglers, 3ms);
  EXPECT_EQ(bounds.comm_hidden, 6ms);
  EXPECT_EQ(bounds.no_host_gaps, 7ms);
}

TEST(WhatIf, HiddenCommunicationStillTakesItsTimeOnTheWire) {
  std::vector ranks{rank_builder(0, 2), rank_builder(1, 2)};
  for (TraceBuilder& rank : ranks) {
    rank.step(0us, 4us).launch(0us).kernel("gemm", 0us, 1ms);
    collective(rank, {.ranks = {0, 1}}, 2us, {1ms, 6ms});
  }
  EXPECT_EQ(job_of(ranks).cross_rank.path->what_if.comm_hidden, 5ms);
}

TEST(WhatIf, HidingCommunicationDoesNotHelpASlowHost) {
  TraceBuilder trace;
  collective(trace.step(0ms, 5ms), {}, 0us, {1us, 3ms});
  const Job job = trace.launch(4ms).kernel("gemm", 4001us, 999us).job();
  EXPECT_EQ(job.cross_rank.path->what_if.comm_hidden, 5ms);
  EXPECT_EQ(job.cross_rank.path->what_if.no_waiting, std::nullopt);
}

TEST(WhatIf, AHostThatIsBlockedByAFullQueueIsNotSlow) {
  constexpr int kQueue = 600;
  TraceBuilder trace;
  for (int i = 0; i < 3 * kQueue; ++i) {
    // Once the queue is full, each launch returns when a kernel ends.
    const Nanos start = i < kQueue ? i * 100ns : (i - kQueue + 1) * 100us;
    trace.call("cudaLaunchKernel", start, i < kQueue ? 100ns : 100us);
    trace.kernel("ncclDevKernel_AllReduce", i * 100us, 100us);
  }
  const Job job = trace.step(0ms, (2 * kQueue + 1) * 100us).job();
  EXPECT_LT(job.cross_rank.path->what_if.comm_hidden, 1ms);
}

TEST(WhatIf, WithoutLaunchesTheHostIsUnknown) {
  const Job job = TraceBuilder().unlinked().kernel("a", 0us, 10us).kernel("b", 90us, 10us).job();
  EXPECT_EQ(on_path(job, PathKind::kUnknown), 80us);
  EXPECT_EQ(job.cross_rank.path->what_if.no_host_gaps, std::nullopt);
}

}  // namespace
}  // namespace laptime::test
