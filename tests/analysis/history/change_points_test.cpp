// Seeded histories of 200 runs, with noise of 2% and one run in 30 much slower.
#include "laptime/analysis/history/change_points.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

namespace laptime::test {
namespace {

constexpr int kHistories = 400;

SeriesFit fit_history(unsigned seed, const std::function<double(std::size_t)>& level,
                      double correlation = 0) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal(0, 0.02);
  std::uniform_real_distribution<double> uniform;
  std::vector<double> values;
  double noise = 0;
  for (std::size_t i = 0; i < 200; ++i) {
    noise = correlation * noise + std::sqrt(1 - correlation * correlation) * normal(random);
    const double disturbance = uniform(random) < 1.0 / 30 ? 1.1 + 0.4 * uniform(random) : 1;
    values.push_back(std::log(level(i) * (1 + noise) * disturbance));
  }
  return find_change_points(values, {0.01});
}

int count_histories(const std::function<bool(unsigned)>& holds) {
  int count = 0;
  for (unsigned seed = 0; seed < kHistories; ++seed) count += static_cast<int>(holds(seed));
  ::testing::Test::RecordProperty("histories", count);
  return count;
}

std::vector<std::size_t> change_places(const std::vector<double>& values) {
  std::vector<std::size_t> places;
  for (const ChangePoint& change : find_change_points(values, {0.01}).changes) {
    places.push_back(change.at);
  }
  return places;
}

TEST(ChangePoints, SeldomRaiseAnAlarmInAnUnchangedHistory) {
  const auto has_alarm = [](unsigned seed) {
    return !fit_history(seed, [](std::size_t) { return 1; }).changes.empty();
  };
  EXPECT_LE(count_histories(has_alarm), 0.05 * kHistories);
}

TEST(ChangePoints, SeldomTakeAWanderingMachineForAChange) {
  const auto has_alarm = [](unsigned seed) {
    return !fit_history(
                seed, [](std::size_t) { return 1; }, 0.6)
                .changes.empty();
  };
  EXPECT_LE(count_histories(has_alarm), 0.05 * kHistories);
}

TEST(ChangePoints, PlaceAChangeOfFivePercentWithinTwoRuns) {
  const auto is_placed = [](unsigned seed) {
    const std::size_t at = 20 + seed % 160;
    const SeriesFit fit = fit_history(seed, [&](std::size_t i) { return i < at ? 1 : 1.05; });
    return fit.changes.size() == 1 && !fit.changes[0].is_drift && fit.changes[0].at + 2 >= at &&
           fit.changes[0].at <= at + 2;
  };
  EXPECT_GE(count_histories(is_placed), 0.95 * kHistories);
}

TEST(ChangePoints, GiveARangeThatHoldsTheChange) {
  const auto is_held = [](unsigned seed) {
    const SeriesFit fit = fit_history(seed, [&](std::size_t i) { return i < 100 ? 1 : 1.05; });
    return std::ranges::any_of(fit.changes, [](const ChangePoint& change) {
      return change.earliest <= 100 && 100 <= change.latest;
    });
  };
  EXPECT_GE(count_histories(is_held), 0.97 * kHistories);
}

TEST(ChangePoints, FindADriftOfTenPercent) {
  const auto is_found = [](unsigned seed) {
    const SeriesFit fit =
        fit_history(seed, [](std::size_t i) { return 1 + 0.1 * static_cast<double>(i) / 200; });
    return fit.changes.size() == 1 && fit.changes[0].is_drift &&
           std::abs(fit.changes[0].size - 0.095) < 0.02;
  };
  EXPECT_GE(count_histories(is_found), 0.95 * kHistories);
}

TEST(ChangePoints, AddUpFiveLossesOfTwoPercent) {
  const auto is_summed = [](unsigned seed) {
    double sum = 0;
    for (const ChangePoint& change :
         fit_history(seed, [](std::size_t i) { return std::pow(1.02, i / 34); }).changes) {
      sum += change.size;
    }
    return std::abs(sum - 0.1) < 0.035;
  };
  EXPECT_GE(count_histories(is_summed), 0.95 * kHistories);
}

TEST(ChangePoints, LearnTheNoiseWithoutTheOutliers) {
  EXPECT_NEAR(fit_history(1, [](std::size_t i) { return i < 100 ? 1 : 1.3; }).noise, 0.02, 0.003);
}

TEST(ChangePoints, AreThoseThatLast) {
  using Places = std::vector<std::size_t>;
  EXPECT_EQ(change_places({0, 0, 0, 1, 1, 1}), Places{3});
  EXPECT_EQ(change_places({0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1}), Places{});
  EXPECT_EQ(change_places({0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1}), Places{8});
  EXPECT_EQ(change_places({0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0}), Places{});
  EXPECT_EQ(change_places({0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0}), (Places{6, 11}));
  EXPECT_EQ(change_places({0, 0, 0, 0, 0.005, 0.005, 0.005, 0.005}), Places{});
  EXPECT_EQ(change_places({1}), Places{});
}

}  // namespace
}  // namespace laptime::test
