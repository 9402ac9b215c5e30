// The search along 64 commits, on simulated times.
#include "laptime/measure/bisect/chain_search.h"

#include <gtest/gtest.h>

#include <random>

#include "laptime/base/statistics.h"

namespace laptime::test {
namespace {

using Slowdowns = std::vector<std::pair<std::size_t, std::size_t>>;

struct ChainOutcome {
  Slowdowns slowdowns;
  int runs = 1;  // the warm-up
};

/// Commit 0 is good, and 64 is bad. Nothing from `cost` is a commit that does not run. `disturb`
/// may change the time of a run, by its number.
ChainOutcome search_commits(unsigned seed, double noise,
                            const std::function<std::optional<double>(std::size_t)>& cost,
                            const std::function<double(int)>& disturb = {}) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  ChainOutcome outcome;
  TrialTimes times([&](const Subset& subset) -> std::optional<double> {
    ++outcome.runs;
    const std::optional<double> time = cost(*subset.begin());
    if (!time) return std::nullopt;
    return *time * 1e9 * (1 + noise * normal(random)) * (disturb ? disturb(outcome.runs) : 1);
  });
  std::vector<Subset> chain;
  for (std::size_t i = 0; i <= 64; ++i) chain.push_back({i});
  const SearchLimits limits;
  if (contrast(times, chain.front(), chain.back(), limits) != Verdict::kSlower) return outcome;
  for (const ChainChange& change : find_changes(times, chain, limits.for_parts())) {
    if (change.size > 0) outcome.slowdowns.emplace_back(change.before, change.after);
  }
  return outcome;
}

TEST(ChainSearch, FindsALossOfTenPercentInNoiseOfThree) {
  constexpr int kSearches = 1000;
  int right = 0;
  std::vector<double> runs;
  for (unsigned seed = 0; seed < kSearches; ++seed) {
    const std::size_t culprit = 1 + seed % 64;
    const ChainOutcome outcome =
        search_commits(seed, 0.03, [&](std::size_t i) { return i < culprit ? 1 : 1.1; });
    runs.push_back(outcome.runs);
    if (outcome.slowdowns.empty()) continue;  // unsure
    EXPECT_EQ(outcome.slowdowns, (Slowdowns{{culprit - 1, culprit}})) << seed;
    ++right;
  }
  RecordProperty("right", right);
  RecordProperty("median_runs", static_cast<int>(median(runs).value()));
  EXPECT_GE(right, 0.99 * kSearches);
  EXPECT_LT(median(runs), 40 - 2);  // two more are traced
}

TEST(ChainSearch, OneDisturbedRunSendsItNowhere) {
  for (int disturbed = 2; disturbed < 30; ++disturbed) {
    const ChainOutcome outcome = search_commits(
        1, 0.01, [](std::size_t i) { return i < 45 ? 1 : 1.2; },
        [&](int run) { return run == disturbed ? 1.6 : 1; });
    EXPECT_EQ(outcome.slowdowns, (Slowdowns{{44, 45}})) << disturbed;
  }
}

TEST(ChainSearch, AMachineThatSlowsDownMidwayBlamesNoOtherCommit) {
  for (int from = 9; from < 25; ++from) {
    const ChainOutcome outcome = search_commits(
        1, 0.01, [](std::size_t i) { return i < 45 ? 1 : 1.1; },
        [&](int run) { return run >= from ? 1.1 : 1; });
    if (!outcome.slowdowns.empty()) {
      EXPECT_EQ(outcome.slowdowns, (Slowdowns{{44, 45}})) << from;
    }
  }
}

TEST(ChainSearch, FindsTwoThatEachCostAPart) {
  int right = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    const std::size_t first = 1 + seed % 40;
    const std::size_t second = first + 1 + seed / 10;
    const ChainOutcome outcome = search_commits(
        seed, 0.03, [&](std::size_t i) { return (i < first ? 1 : 1.1) * (i < second ? 1 : 1.1); });
    if (outcome.slowdowns == Slowdowns{{first - 1, first}, {second - 1, second}}) ++right;
  }
  RecordProperty("right", right);
  EXPECT_GE(right, 190);
}

TEST(ChainSearch, FindsEqualLossesWithoutNoise) {
  const ChainOutcome outcome =
      search_commits(1, 0, [](std::size_t i) { return std::pow(1.02, i / 12); });
  EXPECT_EQ(outcome.slowdowns, (Slowdowns{{11, 12}, {23, 24}, {35, 36}, {47, 48}, {59, 60}}));
}

TEST(ChainSearch, PassesOverASlowdownThatWasTakenBack) {
  for (const std::size_t culprit : {5U, 30U, 50U}) {
    const ChainOutcome outcome = search_commits(1, 0.01, [&](std::size_t i) {
      return (i >= 20 && i < 40 ? 3 : 1) * (i < culprit ? 1 : 1.15);
    });
    EXPECT_EQ(outcome.slowdowns, (Slowdowns{{culprit - 1, culprit}}));
  }
}

TEST(ChainSearch, GoesAroundALongStretchThatDoesNotRun) {
  const auto cost = [](std::size_t i) -> std::optional<double> {
    if (i >= 15 && i < 45) return std::nullopt;
    return i < 55 ? 1 : 1.2;
  };
  const ChainOutcome outcome = search_commits(1, 0.01, cost);
  EXPECT_EQ(outcome.slowdowns, (Slowdowns{{54, 55}}));
  EXPECT_LT(outcome.runs, 40);
}

TEST(ChainSearch, GivesTheRangeWhereTheCulpritDoesNotRun) {
  const auto cost = [](std::size_t i) -> std::optional<double> {
    if (i >= 30 && i < 34) return std::nullopt;
    return i < 32 ? 1 : 1.2;
  };
  EXPECT_EQ(search_commits(1, 0.01, cost).slowdowns, (Slowdowns{{29, 34}}));
}

TEST(ChainSearch, BlamesNoCommitForALossThatIsSpreadOverAll) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const ChainOutcome outcome = search_commits(
        seed, 0.01, [](std::size_t i) { return 1 + 0.002 * static_cast<double>(i); });
    EXPECT_EQ(outcome.slowdowns, Slowdowns{}) << seed;
    EXPECT_LT(outcome.runs, 300) << seed;
  }
}

}  // namespace
}  // namespace laptime::test
