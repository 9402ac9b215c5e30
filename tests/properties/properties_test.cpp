// Promises that hold for every trace, tried on random ones.
#include "support/properties.h"

#include <random>
#include <set>

#include "laptime/analysis/job/make_job.h"
#include "laptime/analysis/predict/prediction.h"
#include "laptime/commands/views/waterfalls.h"
#include "laptime/explain/diff.h"
#include "laptime/model/profile/breakdown.h"
#include "laptime/model/profile/profile_file.h"
#include "properties/random_traces.h"
#include "support/checks.h"
#include "support/ranks.h"

namespace laptime::test {
namespace {

Nanos total(const auto& tallies) {
  Nanos sum{};
  for (const Tally& tally : tallies) sum += tally.time;
  return sum;
}

TEST(Property, TheLedgerSumsToTheStep) {
  check([] {
    const Job job = build(any_plan()).job();
    RC_ASSERT(total(job.ledger.lines) == job.ledger.step);
    double steps = 0;
    for (const double sample : job.samples) {
      steps += sample / static_cast<double>(job.samples.size());
    }
    RC_ASSERT(std::abs(steps - to_double(job.ledger.step)) < 0.51);
    for (const Line& line : job.ledger.lines) {
      RC_ASSERT(line.time >= 0ns);
      RC_ASSERT(line.kernels.empty() || total(line.kernels) == line.time);
    }
  });
}

TEST(Property, TheLedgersOfTheKindsSumToTheirStepsAndToTheWhole) {
  check([] {
    const RankProfile rank = build(any_plan()).profile().ranks[0];
    for (std::size_t device = 0; device < rank.ledgers.size(); ++device) {
      std::map<LineKey, double> lines;
      std::int64_t steps = 0;
      for (const StepGroup& group : rank.groups) {
        const Ledger& ledger = rank.ledgers_of(group).at(device);
        const std::int64_t count = std::ssize(group.steps);
        Nanos length{};
        for (const std::uint32_t step : group.steps) length += rank.steps[step].duration;
        RC_ASSERT(total(ledger.lines) == rounded_mean(length.count(), count));
        for (const Line& line : ledger.lines) lines[line.key] += to_double(line.time * count);
        steps += count;
      }
      RC_ASSERT(steps == rank.steady_count());
      // Each ledger rounds its lines to whole nanoseconds.
      for (const Line& line : rank.ledgers[device].lines) {
        RC_ASSERT(std::abs(lines[line.key] / static_cast<double>(steps) - to_double(line.time)) <
                  3);
      }
    }
  });
}

TEST(Property, ASelectedKindHasItsOwnLedger) {
  check([] {
    const TraceBuilder trace = build(any_plan());
    for (const GroupTimes& kind : trace.job().kinds.by_kind()) {
      const Job job = trace.job({.kind = kind.kind.name});
      RC_ASSERT(total(job.ledger.lines) == job.ledger.step);
      RC_ASSERT(std::abs(to_double(job.ledger.step) - kind.time) < 2);
    }
  });
}

TEST(Property, OverAWholeCaptureTheLedgerAgreesWithTheTimeline) {
  check([] {
    Plan plan = any_plan();
    plan.resize(5);  // which has no markers
    const RankProfile rank = build(plan).profile().ranks[0];
    RC_PRE(rank.step_source == StepSource::kWholeCapture);
    for (std::size_t i = 0; i < rank.devices.size(); ++i) {
      std::array<Nanos, kTierCount> tiers{};
      for (const Line& line : rank.ledgers[i].lines) {
        tiers.at(index_of(tier_of(line.key.category))) += line.time;
      }
      RC_ASSERT(tiers[0] == rank.devices[i].timeline.compute);
      RC_ASSERT(tiers[1] == rank.devices[i].timeline.exposed_comm);
      RC_ASSERT(tiers[2] == rank.devices[i].timeline.exposed_copy);
    }
  });
}

TEST(Property, DiffLinesSumToTheDelta) {
  check([] {
    const Job a = build(any_plan()).job();
    const Job b = build(any_plan()).job();
    Nanos sum{};
    std::set<std::string> ids;
    for (const DiffLine& line : diff(a, b).lines) {
      sum += line.delta();
      RC_ASSERT(ids.insert(line.id).second);
    }
    RC_ASSERT(sum == b.ledger.step - a.ledger.step);
  });
}

/// Whether each row that opens is the sum of what it opens to.
bool adds_up(const WaterfallRow& row) {
  Nanos sum{};
  for (const WaterfallRow& inner : row.inner) sum += inner.time;
  return row.inner.empty() || (sum == row.time && std::ranges::all_of(row.inner, adds_up));
}

TEST(Property, WaterfallsAddUpAtEveryLevel) {
  check([] {
    const Job a = build(any_plan()).job();
    const Job b = build(any_plan()).job();
    for (const Chart& chart : {diff_waterfall(diff(a, b)), ledger_waterfall(b)}) {
      const std::vector<WaterfallRow>& rows = std::get<Waterfall>(chart.marks).rows;
      RC_ASSERT(adds_up({.time = b.ledger.step, .inner = {rows.begin(), rows.end() - 1}}));
      RC_ASSERT(rows.back().time == b.ledger.step);
    }
  });
}

TEST(Property, CausesClaimEachNanosecondOnce) {
  check([] {
    const Job a = build(any_plan()).job();
    const Job b = build(any_plan()).job();
    const Diff result = diff(a, b);
    std::vector<Nanos> claimed(result.lines.size());
    for (const Cause& cause : result.causes) {
      Nanos sum{};
      for (const auto& [line, time] : cause.claims) {
        RC_ASSERT((time > 0ns) == (result.lines.at(line).delta() > 0ns));
        claimed[line] += time;
        sum += time;
      }
      RC_ASSERT(sum == cause.time);
    }
    for (std::size_t i = 0; i < claimed.size(); ++i) {
      RC_ASSERT(claimed[i] == result.lines[i].delta());
    }
  });
}

TEST(Property, AReplayGivesTheTraceAndAPredictionAddsUp) {
  check([] {
    const Job job = make_job("job", deserialise(serialise(build(any_plan()).profile())));
    if (job.cross_rank.path) RC_ASSERT(job.cross_rank.path->replay_error < 1e-9);
    if (why_no_replay(job)) return;
    const DeviceTable devices;
    const Predictor predictor(job, devices);
    RC_ASSERT(predictor.now().time <= job.ledger.step + 1ns);
    const Prediction quicker = predictor.predict({.speed_ups = {{"host", 2}}});
    RC_ASSERT(quicker.step.low <= quicker.step.time && quicker.step.time <= quicker.step.high);
    Nanos sum{};
    for (const PredictedLine& line : quicker.lines) sum += line.then;
    RC_ASSERT(sum == quicker.step.time);
  });
}

TEST(Property, ARunDoesNotDifferFromItself) {
  check([] {
    const Job job = build(any_plan()).job();
    const Diff result = diff(job, job, {.verdict = {.whole = true}});
    RC_ASSERT(result.judgement.verdict == (job.doubtful() ? Verdict::kUnsure : Verdict::kSame));
    RC_ASSERT(result.causes.size() == 1U && result.causes[0].time == 0ns);
    for (const DiffLine& line : result.lines) {
      RC_ASSERT(line.match == Match::kExact && line.delta() == 0ns);
    }
  });
}

TEST(Property, SwappingTheRunsMirrorsTheDiff) {
  check([] {
    Job a = build(any_plan()).job();
    const Job b = build(any_plan()).job();
    a.kinds.is_known = false;  // since kinds are compared at A's mix
    const Diff there = diff(a, b);
    const Diff back = diff(b, a);
    const std::array mirrored{Verdict::kSame, Verdict::kFaster, Verdict::kSlower, Verdict::kUnsure};
    RC_ASSERT(back.judgement.verdict == mirrored.at(index_of(there.judgement.verdict)));
    RC_ASSERT(there.lines.size() == back.lines.size());
    for (std::size_t i = 0; i < there.lines.size(); ++i) {
      RC_ASSERT(there.lines[i].id == back.lines[i].id);
      RC_ASSERT(there.lines[i].a.lines == back.lines[i].b.lines);
      RC_ASSERT(there.lines[i].delta() == -back.lines[i].delta());
    }
  });
}

/// Ranks that make the same calls, each for times of its own.
std::vector<TraceBuilder> any_ranks() {
  Plan plan = any_plan();
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  std::vector<TraceBuilder> ranks;
  for (int rank = 0; rank < 3; ++rank) {
    for (std::vector<Launch>& step : plan) {
      for (Launch& launch : step) launch[3] = static_cast<std::uint8_t>(random());
    }
    ranks.push_back(
        build(plan).header(R"("distributedInfo": {"rank": )" + std::to_string(rank) + "}"));
  }
  return ranks;
}

TEST(Property, SplittingCollectivesLosesNoTimeAndNoBoundExceedsTheStep) {
  check([] {
    const std::vector<TraceBuilder> ranks = any_ranks();
    const Job job = job_of(ranks);
    for (const RankProfile& rank : job.profile.ranks) {
      const RankProfile alone =
          deserialise(serialise(ranks[index_of(rank.rank)].profile())).ranks[0];
      for (std::size_t i = 0; i < rank.ledgers.size(); ++i) {
        RC_ASSERT(total(rank.ledgers[i].lines) == rank.ledgers[i].step);
        RC_ASSERT(breakdown(rank.ledgers[i]).comm == breakdown(alone.ledgers[i]).comm);
        for (const Line& line : rank.ledgers[i].lines) {
          RC_ASSERT(line.time >= 0ns && (line.kernels.empty() || total(line.kernels) == line.time));
        }
      }
    }
    if (!job.cross_rank.path) return;
    const WhatIf& bounds = job.cross_rank.path->what_if;
    for (const auto bound : {bounds.no_waiting, bounds.comm_hidden, bounds.no_host_gaps}) {
      RC_ASSERT(bound.value_or(0ns) >= 0ns && bound.value_or(0ns) <= job.ledger.step);
    }
  });
}

TEST(Property, OnOneRankTheCriticalPathIsTheStep) {
  check([] {
    const Job job = build(any_plan()).job();
    RC_PRE(job.cross_rank.path.has_value());
    Nanos sum{};
    for (const PathPiece& piece : job.cross_rank.path->pieces) sum += piece.time;
    RC_ASSERT(abs(sum - job.ledger.step).count() <= std::ssize(job.cross_rank.path->pieces) + 1);
  });
}

}  // namespace
}  // namespace laptime::test
