// The references and the arithmetic that checks rest on, against values worked out by hand.
#include <gtest/gtest.h>

#include "laptime/base/statistics.h"
#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/backend/floats.h"
#include "laptime/measure/bench/draws.h"
#include "laptime/measure/bench/ffn/layout.h"

namespace laptime::test {
namespace {

using bench::Nucleus;

std::vector<int> drawable(const std::vector<double>& logits, int top_k, double top_p) {
  const Nucleus nucleus(logits, top_k, top_p, 1);
  std::vector<int> tokens;
  for (int token = -1; token <= std::ssize(logits); ++token) {
    if (nucleus.place_of(token, 0.5)) tokens.push_back(token);
  }
  return tokens;
}

TEST(Nucleus, TiesSurviveTopKAndTheTokenThatCrossesPStays) {
  EXPECT_EQ(drawable({3, 1, 2, 2, -HUGE_VAL}, 2, 1), (std::vector{0, 2, 3}));
  EXPECT_EQ(drawable({3, 1, -HUGE_VAL}, 0, 1), (std::vector{0, 1}));
  const std::vector logits{std::log(0.2), std::log(0.5), std::log(0.3)};
  EXPECT_EQ(drawable(logits, 0, 0.6), (std::vector{1, 2}));
  EXPECT_EQ(drawable(logits, 0, 0), (std::vector{1}));
  EXPECT_NEAR(Nucleus(logits, 0, 0.6, 1).place_of(2, 0)->exact, 0.5 / 0.8, 1e-12);
}

TEST(Nucleus, AnyOfTheEqualLogitsMayBeCut) {
  const std::vector<double> logits(4);
  const Nucleus nucleus(logits, 0, 0.3, 1);
  EXPECT_TRUE(nucleus.place_of(1, 0.5)->is_exact);
  EXPECT_DOUBLE_EQ(nucleus.place_of(1, 0.5)->exact, 0.75);
  EXPECT_FALSE(nucleus.place_of(3, 0.5)->is_exact);
  EXPECT_DOUBLE_EQ(nucleus.place_of(3, 0.5)->loose, 0.5);
}

TEST(ChiSquare, AgreesWithTheTables) {
  EXPECT_NEAR(chi_square_tail(18.307, 10), 0.05, 1e-5);
  std::vector<double> places(40, 0.25);
  std::fill_n(places.begin(), 10, 0.75);
  EXPECT_NEAR(bench::uniformity_p_value(places), 0.0015654,
              1e-6);  // 10, with one degree of freedom
}

TEST(ChiSquare, BalanceSeesALeanThatTheBinsMiss) {
  std::vector<double> places(8192);
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = (static_cast<double>(i) + 0.5) / 8192;
  EXPECT_NEAR(bench::mean_p_value(places), 1, 1e-6);
  for (double& place : places) place = std::pow(place, 1.08);
  EXPECT_GT(bench::uniformity_p_value(places), 1e-3);
  EXPECT_LT(bench::mean_p_value(places), 1e-8);
}

TEST(BenchErrors, OnlyTheSameInfinityMatchesOne) {
  EXPECT_DOUBLE_EQ(bench::error_of(4, 3, 1), 0.25);
  EXPECT_EQ(bench::error_of(-HUGE_VAL, -HUGE_VAL, 1), 0);
  EXPECT_EQ(bench::error_of(-1e30, -HUGE_VAL, 1), HUGE_VAL);
  EXPECT_NE(
      bench::within(
          bench::worst_error(std::array{0.0, std::nan(""), 0.0}, std::array{0.0, 0.0, 0.0}, 1), 1)
          .fault,
      "");
}

TEST(NarrowFloats, EveryValueSurvivesWideningAndTiesGoToEven) {
  for (unsigned bits = 0; bits <= 0x7c00; ++bits) {
    bench::Fp16 half;
    half.bits = static_cast<std::uint16_t>(bits);
    ASSERT_EQ(bench::Fp16(static_cast<float>(half)).bits, bits);
  }
  EXPECT_EQ(static_cast<float>(bench::Fp16(2049.0F)), 2048);
  EXPECT_EQ(static_cast<float>(bench::Fp16(2051.0F)), 2052);
  EXPECT_EQ(static_cast<float>(bench::Fp16(65520.0F)), HUGE_VALF);
  EXPECT_EQ(static_cast<float>(bench::Bf16(257.0F)), 256);
  EXPECT_EQ(static_cast<float>(bench::Bf16(259.0F)), 260);
}

TEST(FfnLayout, ARankIsItsContextRankTimesTensorPlusItsTensorRank) {
  const bench::FfnSize size{32, 16, 128};
  const bench::Shard plain = bench::parse_layout("tp4_cp2").shard(size, 5);
  EXPECT_EQ(std::pair(plain.tokens.first_row, plain.tokens.rows), std::pair(16L, 16L));
  EXPECT_EQ(std::pair(plain.unit_rows.first_row, plain.unit_columns.columns), std::pair(32L, 32L));
  const bench::Shard cut = bench::parse_layout("TP4-cp2-sp").shard(size, 5);
  EXPECT_EQ(std::pair(cut.tokens.first_row, cut.tokens.rows), std::pair(20L, 4L));
}

}  // namespace
}  // namespace laptime::test
