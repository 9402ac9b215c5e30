#include "laptime/analysis/serving/step_names.h"

#include <gtest/gtest.h>

namespace laptime::test {
namespace {

void expect_step(const char* name, const char* family, const ServedBatch& batch) {
  const std::optional<ServerStep> step = parse_server_step(name);
  ASSERT_TRUE(step.has_value()) << name;
  EXPECT_EQ(step->family, family) << name;
  EXPECT_TRUE(step->batch == batch) << name;
}

TEST(StepNames, OfVllm) {
  expect_step("execute_context_2(900)_generation_0(0)", "prefill", {.prefill = {2, 900}});
  expect_step("execute_context_0(0)_generation_8(8)", "decode", {.decode = {8, 8}});
  expect_step("execute_context_1(888_788544)_generation_0(0)", "prefill", {.prefill = {1, 888}});
  expect_step("execute_context_0(0)_generation_0(0)", "empty", {});
  expect_step("execute_13_context_1(sq10sk30sqsq100sqsk300)_generation_3(sq3sk60sqsq3sqsk60)",
              "mixed", {{1, 10, 30, 250}, {3, 3, 60, 60}});
}

TEST(StepNames, OfSglang) {
  expect_step("step[DECODE bs=64]", "decode", {.decode = {64, 64}});
  expect_step("step[EXTEND bs=2 toks=900]", "prefill", {.prefill = {2, 900}});
  expect_step(
      "step[MIXED bs=2 c=1 g=1 c_sq=4 c_sk=8 c_sqsq=16 c_sqsk=32 g_sq=1 g_sk=12 g_sqsq=1 "
      "g_sqsk=12]",
      "mixed", {{1, 4, 8, 24}, {1, 1, 12, 12}});
  expect_step("step[VERIFY bs=4 toks=16]", "verify", {.decode = {4, 16}});
}

TEST(StepNames, OfAtom) {
  expect_step("prefill[bs=2 tok=30 ctx=[10, 20]]", "prefill", {.prefill = {2, 30}});
  expect_step("decode[bs=117/128 tok=117 d=117]", "decode",
              {.decode = {117, 117}, .padded_tokens = 128});
  expect_step("decode[bs=8 tok=106 p=2 d=6]", "mixed", {{2, 100}, {6, 6}});
}

TEST(StepNames, OthersAreNoSteps) {
  for (const char* name : {"execute_model", "step[3]", "decode[0]", "execute_diffusion_1_256x256",
                           "step[DECODE bs=99999999999999999999]", "step[DECODE bs=9999999999]"}) {
    EXPECT_FALSE(parse_server_step(name).has_value()) << name;
  }
}

}  // namespace
}  // namespace laptime::test
