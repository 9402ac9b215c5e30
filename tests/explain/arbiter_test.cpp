#include "laptime/explain/arbiter.h"

#include "support/checks.h"

namespace laptime::test {
namespace {

/// Returns what each hypothesis that is named gets, in order of precedence.
std::vector<Nanos> awarded(const Hypotheses& hypotheses, Stakes stakes) {
  stakes.is_worth_naming = [](const Hypothesis&, Nanos worth) { return abs(worth) >= 10us; };
  std::vector<Nanos> times;
  for (const Award& award : arbitrate(hypotheses, stakes, {})) times.push_back(award.worth);
  return times;
}

using Times = std::vector<Nanos>;

TEST(Arbiter, TheSharperPatternComesFirstAndTheOtherGetsTheRest) {
  const Hypothesis kernel{.pattern = Pattern::kSlowerKernel, .claims = {{0, 100us}}};
  const Hypothesis work{.pattern = Pattern::kMoreWork, .claims = {{0, 30us}}};
  EXPECT_EQ(awarded({kernel, work}, {{100us}}), (Times{30us, 70us}));
  EXPECT_EQ(awarded({work, kernel}, {{100us}}), (Times{30us, 70us}));
}

TEST(Arbiter, AClaimNeverExceedsItsLineOrGoesTheOtherWay) {
  const Hypothesis greedy{.claims = {{0, 500us}, {1, 500us}}};
  EXPECT_EQ(awarded({greedy}, {{100us, -40us}}), Times{100us});
}

TEST(Arbiter, WhatIsTooSmallToNameGivesItsTimeBack) {
  const Hypothesis small{.pattern = Pattern::kMoreWork, .claims = {{0, 5us}}};
  const Hypothesis kernel{.pattern = Pattern::kSlowerKernel, .claims = {{0, 12us}}};
  EXPECT_EQ(awarded({small, kernel}, {{12us}}), Times{12us});
}

TEST(Arbiter, ASideEffectYieldsToAClaimButNotToAGeneralPattern) {
  const Hypothesis type{.pattern = Pattern::kOtherType,
                        .claims = {{0, 100us}},
                        .side_effects = {{1, 50us}, {2, 20us}}};
  const Hypothesis layout{.pattern = Pattern::kTransposes, .claims = {{1, 50us}}};
  const Hypothesis kernel{.pattern = Pattern::kSlowerKernel, .claims = {{2, 20us}}};
  EXPECT_EQ(awarded({type, layout, kernel}, {{100us, 50us, 20us}}), (Times{120us, 50us}));
}

TEST(Arbiter, GapsGoToTheChangesThatAddedTheLaunches) {
  const Hypothesis optimiser{.pattern = Pattern::kUnfusedOptimiser, .claims = {{0, 100us}}};
  const Hypothesis clipping{.pattern = Pattern::kClipping, .claims = {{1, 100us}}};
  const Stakes stakes{.amounts = {100us, 100us, 4ms},
                      .gaps = {2},
                      .more_kernels = {300, 100, 0},
                      .launch_cost = 20us};
  EXPECT_EQ(awarded({optimiser, clipping}, stakes), (Times{3100us, 1100us}));
}

TEST(Arbiter, SlowerWorkTakesTheGapsThatItFillsButIsNotExplainedAway) {
  const Hypothesis kernel{.pattern = Pattern::kSlowerKernel, .claims = {{0, 1ms}}};
  EXPECT_EQ(awarded({kernel}, {.amounts = {1ms, -300us}, .gaps = {1}}), Times{700us});
  EXPECT_EQ(awarded({kernel}, {.amounts = {1ms, -2ms}, .gaps = {1}}), Times{1ms});
}

}  // namespace
}  // namespace laptime::test
