// Other people's logs, against values that were worked out from the files by hand.
#include "support/logged.h"

namespace laptime::test {
namespace {

class PublicLogs : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_CORPUS(); }

  static Json steps_of(const std::string& file) {
    return scratch_json(Scratch(), "laptime steps '" + corpus_path("public/" + file) + "'");
  }
};

TEST_F(PublicLogs, EachGivesItsStepTime) {
  for (const auto& [file, seconds] : {std::pair("maxtext_v5p_10_steps.log", 5.634),
                                      {"maxtext_dpo_150_steps.log", 0.2499},
                                      {"megatron_deepspeed_2_hosts.log", 75.24},
                                      {"megatron_primus_rocm.log", 0.5075},
                                      {"torchtitan_qwen3_8xb200.log", 2.005},
                                      {"nemo_qwen2.5_16xb200.log", 24.34},
                                      {"nanogpt_timer_reset.log", 0.1416},
                                      {"nanogpt_every_50_steps.log", 0.04355},
                                      {"trainer_state_128_steps.json", 0.5749}}) {
    const Json run = steps_of(std::string("logs/") + file);
    EXPECT_NEAR(step_seconds(run), seconds, seconds * 3e-4) << file;
    EXPECT_EQ(codes_in(run), Strings{}) << file;
  }
}

TEST_F(PublicLogs, PrimusWarmUpCountsItsFirstIterationOnce) {
  EXPECT_NEAR(steps_of("logs/megatron_primus_rocm.log")["compile_ns"], 30.5e9, 0.05e9);
}

TEST_F(PublicLogs, OnlyNemosFirstStepIsSlow) {
  const Json run = steps_of("logs/nemo_qwen2.5_16xb200.log");
  EXPECT_EQ(run["steps"]["warmup"], 1);
  EXPECT_NEAR(run["compile_ns"], 17.4e9, 0.05e9);
  EXPECT_EQ(run["devices"], 16);
  EXPECT_EQ(run["global_batch"], 512);
}

TEST_F(PublicLogs, NemosBarAloneAgreesWithinItsRounding) {
  const std::string log = read_bytes(corpus_path("public/logs/nemo_qwen2.5_16xb200.log"));
  const Json run = steps_in(filtered(log, "grep -a '%|' | sed 's/DLL .*//'"));
  EXPECT_NEAR(step_seconds(run), 24.34, 0.05);
  EXPECT_EQ(run["steps"]["warmup"], 1);
}

TEST_F(PublicLogs, EventsWhoseStepCountsSamplesAreTimedByPoint) {
  const Json run = steps_of("results/events.out.tfevents.1714879883.pytorch");
  // 37.5 s pass over 542 batches of 128.
  EXPECT_NEAR(step_seconds(run), 0.0692, 1e-4);
  EXPECT_TRUE(has(run["summary"][0], "per logged point"));
  EXPECT_EQ(codes_in(run), Strings{"step-axis"});
}

}  // namespace
}  // namespace laptime::test
