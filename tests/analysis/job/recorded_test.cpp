// Real jobs: those of tests/record/record_ranks.py, and the example's.
#include "laptime/analysis/job/make_job.h"
#include "laptime/analysis/job/roles.h"
#include "laptime/analysis/job/topology.h"
#include "laptime/explain/diff.h"
#include "laptime/explain/wording/straggler_text.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/ranks.h"

namespace laptime::test {
namespace {

Profile recorded(const std::string& name) {
  return read_profile({name.starts_with("u")
                           ? source_path("examples/ulysses.tar.zst/" + name)
                           : source_path("tests/data/ranks/" + name + ".tar.xz")});
}

Job recorded_job(const std::string& name) {
  return make_job(name, recorded(name));
}

struct KnownJob {
  const char* name;
  const char* topology;
  int straggler;  // -1 for none, -2 where the ranks' turns on their one GPU decide
  const char* activity = "";
};

std::ostream& operator<<(std::ostream& out, const KnownJob& job) {
  return out << job.name;
}

class RecordedJob : public ::testing::TestWithParam<KnownJob> {};

TEST(RecordedGraph, CallsWithoutAGroupThatDoNotEndTogetherBlameNoRank) {
  const Job job = recorded_job("graph");
  EXPECT_EQ(codes(job.profile.warnings), Strings{"guessed-groups"});
  EXPECT_EQ(job.cross_rank.guessed, 0);
  EXPECT_TRUE(job.cross_rank.stragglers.empty());
  EXPECT_TRUE(job.cross_rank.topology.empty());
}

TEST_P(RecordedJob, IsReadAsItWasRunWhateverOneClockSays) {
  const KnownJob& known = GetParam();
  Profile profile = recorded(known.name);
  const Job job = make_job("job", profile);
  EXPECT_EQ(codes(job.profile.warnings), Strings{});
  EXPECT_EQ(job.cross_rank.matched, job.cross_rank.calls);
  EXPECT_EQ(topology_label(job.cross_rank.topology), known.topology);
  if (known.straggler >= -1) {
    ASSERT_EQ(job.cross_rank.stragglers.size(), known.straggler < 0 ? 0 : 1);
  }
  if (known.straggler >= 0) {
    EXPECT_EQ(job.cross_rank.stragglers[0].rank, known.straggler);
    EXPECT_TRUE(has(activity_text(job.cross_rank.stragglers[0]), known.activity));
  }
  if (job.cross_rank.path) {
    Nanos path{};
    for (const PathPiece& piece : job.cross_rank.path->pieces) path += piece.time;
    EXPECT_NEAR(*share(path, job.ledger.step), 1, 0.05);
  }

  for (RankProfile& rank : profile.ranks) {
    for (Step& step : rank.steps) step.number.reset();
  }
  const Job unnumbered = make_job("job", profile);
  EXPECT_TRUE(unnumbered.ledger == job.ledger);
  EXPECT_EQ(unnumbered.profile.warnings, job.profile.warnings);

  // Of two ranks, the first sets the clock.
  const int moved = profile.ranks.size() == 2 ? 1 : 0;
  profile.ranks.at(index_of(moved)).capture->start += 3s;
  const Job shifted = make_job("job", profile);
  EXPECT_TRUE(shifted.ledger == job.ledger);
  EXPECT_EQ(shifted.cross_rank.late_ranks, job.cross_rank.late_ranks);
  if (job.cross_rank.path) {
    EXPECT_LT(abs(*shifted.cross_rank.path->what_if.no_host_gaps -
                  *job.cross_rank.path->what_if.no_host_gaps),
              job.ledger.step / 20);
  }
  for (const RankClock& clock : shifted.cross_rank.clocks) {
    EXPECT_LE(abs(clock.offset - (clock.rank == moved ? 3s : 0s)), clock.rank == moved ? 5ms : 0ms);
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, RecordedJob,
    ::testing::Values(
        KnownJob{"ddp", "DDP 4", -1}, KnownJob{"ddp-busy-1", "DDP 4", 1, "more work in evaluate"},
        KnownJob{"fsdp", "FSDP 4", -1}, KnownJob{"tp-dp", "TP 2 x DDP 2", -1},
        KnownJob{"tp-dp-late-3", "TP 2 x DDP 2", 3, "load_batch"},
        KnownJob{"pipeline", "pipeline 4", -2}, KnownJob{"ring", "ring 4", -1},
        KnownJob{"ring-late-2", "ring 4", 2, "load_batch"}, KnownJob{"gloo", "DDP 4", -1},
        KnownJob{"gloo-late-1", "DDP 4", 1, "load_batch"}, KnownJob{"u2_r1", "all-to-all 2", -1},
        KnownJob{"u2_r2", "all-to-all 2 x ring 2", -1}, KnownJob{"u4_r1", "all-to-all 4", -1},
        KnownJob{"u4_r1_late", "all-to-all 4", 2, "load_batch"}));

double milliseconds(Nanos time) {
  return to_double(time) / 1e6;
}

TEST(Recorded, UlyssesHasItsKnownTransferAndWaiting) {
  const Job even = recorded_job("u4_r1");
  EXPECT_NEAR(milliseconds(comm_time(even, kTransfer)), 12.2, 0.05);
  EXPECT_NEAR(milliseconds(comm_time(even, kWaiting)), 52, 0.5);
  const CollectiveTraffic& exchange = even.cross_rank.traffic.at(0);
  EXPECT_EQ(std::tuple(exchange.operation, exchange.calls, exchange.bytes, exchange.devices),
            std::tuple("all_to_all", 8, 1 << 20, 4));

  const Job late = recorded_job("u4_r1_late");
  EXPECT_NEAR(milliseconds(comm_time(late, kTransfer)), 10.7, 0.05);
  EXPECT_NEAR(milliseconds(comm_time(late, kWaiting)), 238, 0.5);
  EXPECT_NEAR(milliseconds(late.cross_rank.stragglers.at(0).caused), 200, 0.5);
  // Without its sleep it is the other run.
  EXPECT_NEAR(milliseconds(*late.cross_rank.path->what_if.no_host_gaps),
              milliseconds(even.ledger.step), 5);
}

TEST(Recorded, PairsHaveTheirFirstCause) {
  const std::vector<std::tuple<std::string, std::string, CauseKind, std::string>> pairs{
      {"u4_r1", "u4_r1_late", CauseKind::kStraggler, "rank 2"},
      {"u2_r1", "u4_r1", CauseKind::kCommunication, "all-to-all, in groups of 4 against 2"},
      {"ring", "ring-late-2", CauseKind::kStraggler, "load_batch"},
      {"gloo", "gloo-late-1", CauseKind::kStraggler, "rank 1"}};
  for (const auto& [before, after, kind, words] : pairs) {
    const Job a = recorded_job(before);
    const Job b = recorded_job(after);
    const Diff result = diff(a, b);
    EXPECT_EQ(result.judgement.verdict, Verdict::kSlower) << after;
    EXPECT_EQ(result.causes.at(0).kind, kind) << after;
    EXPECT_NEAR(*share(result.causes[0].time, result.judgement.delta()), 1, 0.05) << after;
    EXPECT_TRUE(has(result.causes[0].summary, words));
  }
}

TEST(Recorded, AStragglerThatCannotBeSeenIsNotExplainedAway) {
  const Job late = recorded_job("u4_r1_late");
  Profile profile = recorded("u4_r1_late");
  Profile old = profile;
  for (RankProfile& rank : old.ranks) {
    std::tie(rank.capture, rank.collectives, rank.graph, rank.step_graph) =
        std::tuple(std::nullopt, CollectiveTable{}, Graph{}, StepGraph{});
  }
  const Job unmatched = make_job("old", old);
  EXPECT_EQ(codes(unmatched.profile.warnings), Strings{"old-profile"});
  EXPECT_EQ(diff(unmatched, late).causes.size(), 1);

  profile.ranks.erase(profile.ranks.begin() + 2);
  const Job even = recorded_job("u4_r1");
  const Job without = make_job("job", profile);
  const Cause cause = diff(even, without).causes.at(0);
  EXPECT_TRUE(has(cause.summary, "waiting for the untraced rank 2"));
  EXPECT_TRUE(has(cause.advice, "traces of all ranks"));
}

TEST(Recorded, HalvesOfTwoRunsAreNotPassedOffAsOne) {
  Profile profile = recorded("u4_r1");
  profile.ranks[3] = recorded("u4_r1_late").ranks[3];
  EXPECT_TRUE(has(make_job("job", profile).profile.warnings.at(0).message, "are of one run"));
}

TEST(Recorded, PipelineStagesAreShownApart) {
  const std::vector<std::vector<std::uint32_t>> stages{{0}, {1, 2}, {3}};
  EXPECT_EQ(find_roles(recorded("pipeline").ranks), stages);
  EXPECT_EQ(find_roles(recorded("ring").ranks).size(), 1);
}

}  // namespace
}  // namespace laptime::test
