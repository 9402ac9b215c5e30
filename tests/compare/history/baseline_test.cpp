// `laptime diff HISTORY NEW --fail-above`
#include "histories.h"

namespace laptime::test {
namespace {

class HistoryGate : public HistoryTest {
 protected:
  void write_history(int runs, double noise, const std::function<double(int)>& level) {
    for (int i = 0; i < runs; ++i) {
      write_log(fmt::format("runs/{}.log", i), level(i) * noisy(noise));
    }
  }

  [[nodiscard]] Outcome gate(double ms, const std::string& limit = "5%") const {
    write_log("new.log", ms);
    return run("laptime diff runs new.log --fail-above " + limit);
  }
};

TEST_F(HistoryGate, HoldsANewRunAgainstThePresentLevel) {
  write_history(60, 0.01, [](int i) { return (i < 40 ? 150 : 100) * (i == 57 ? 1.5 : 1); });
  EXPECT_EQ(gate(102).status, 0);
  EXPECT_EQ(gate(108).status, 1);
  const Value report = printed("laptime diff runs new.log --format json");
  EXPECT_EQ(text_of(at(report, "verdict")), "slower");
  EXPECT_NEAR(number_at(report, "ratio"), 1.08, 0.01);
  EXPECT_NEAR(number_at(at(report, "history"), "noise"), 0.01, 0.003);
}

TEST_F(HistoryGate, CallsTheSameChangeSlowerOnlyWhereTheHistoryIsQuiet) {
  const auto verdict = [&] {
    return text_of(at(printed("laptime diff runs new.log --format json"), "verdict"));
  };
  write_log("new.log", 105);
  write_history(40, 0.04, [](int) { return 100; });
  EXPECT_NE(verdict(), "slower");
  write_log("new.log", 102);
  write_history(40, 0.002, [](int) { return 100; });
  EXPECT_EQ(verdict(), "slower");
}

TEST_F(HistoryGate, DoesNotPassWhereTheNoiseCouldHideTheLimit) {
  write_history(40, 0.1, [](int) { return 100; });
  const Outcome outcome = gate(100);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has(unwrapped(outcome.out), "more than the 5% allowed")) << outcome.out;
}

TEST_F(HistoryGate, FailsTheLossThatBringsSmallOnesOverTheLimit) {
  write_history(30, 0.002, [](int i) { return 100 * std::pow(1.02, i / 10); });
  EXPECT_EQ(gate(104).status, 0);
  const Outcome outcome = gate(106.1);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has(outcome.err, "smaller losses in the history")) << outcome.err;
}

TEST_F(HistoryGate, ALargeLossThatWasLetThroughIsANewStart) {
  write_history(30, 0.002, [](int i) { return i < 20 ? 100 : 130; });
  EXPECT_EQ(gate(133).status, 0);
}

TEST_F(HistoryGate, AGainInTheLastRunCountsAtOnce) {
  write_history(30, 0.002, [](int i) { return i < 29 ? 100 : 70; });
  EXPECT_EQ(gate(100).status, 1);
  EXPECT_EQ(gate(71).status, 0);
}

TEST_F(HistoryGate, ASlowLastRunIsNoBaselineOfAShortHistory) {
  write_history(5, 0.002, [](int i) { return i < 4 ? 100 : 125; });
  EXPECT_EQ(gate(120).status, 1);
  EXPECT_EQ(gate(100).status, 0);
}

TEST_F(HistoryGate, TheRepeatsOfOneRunAreAveraged) {
  for (int i = 1; i <= 5; ++i) {
    write_run_record(fmt::format("runs/{}", i), i < 5 ? 100 : 93, "same");
  }
  write_run_record("new", 100, "same");
  const Value report = printed("laptime diff runs new --format json");
  EXPECT_NEAR(number_at(at(report, "a"), "step_ns"), 98.6e6, 1e3);
}

TEST_F(HistoryGate, GoesByTheRunsThatWereSetUpAsTheNewOneIs) {
  for (int i = 0; i < 10; ++i) {
    write_run_record(fmt::format("runs/r{}", i), i < 9 ? 100 : 140, "",
                     i < 9 ? "550.54" : "560.28");
  }
  write_run_record("old", 120, "", "550.54");
  write_run_record("new", 141, "", "560.28");
  EXPECT_EQ(run("laptime diff runs old --fail-above 5%").status, 1);
  EXPECT_EQ(run("laptime diff runs new --fail-above 5%").status, 0);
}

TEST_F(HistoryGate, AJobThatCiRunsAgainIsOfTheSameSeries) {
  ASSERT_EQ(run("for i in 1 2 3 4 5 6 7; do GITHUB_RUN_ATTEMPT=$((1 + i % 2)) laptime run -o "
                "runs/r$i -- true; done; mv runs/r7 new")
                .status,
            0);
  EXPECT_EQ(
      number_at(at(printed("laptime diff runs new --set A.devices=1 --format json"), "history"),
                "runs"),
      6);
}

TEST_F(HistoryGate, ACrashedRunIsNoBaseline) {
  write_history(12, 0.002, [](int i) { return i < 9 ? 100 : 160; });
  ASSERT_EQ(run("for i in 9 10 11; do printf 'Traceback (most recent call last):\\n  File "
                "\"t.py\", line 1\\n"
                "RuntimeError: CUDA out of memory\\n' >> runs/$i.log; done")
                .status,
            0);
  EXPECT_EQ(gate(130).status, 1);
}

TEST_F(HistoryGate, SaysHowTheNewRunsWorkloadDiffers) {
  const auto write_result = [&](const std::string& name, int concurrency) {
    write(
        name,
        fmt::format(
            R"({{"backend": "vllm", "model_id": "m", "max_concurrency": {}, "completed": 100, "duration": 10,
      "total_input_tokens": 10000, "total_output_tokens": 10000, "output_throughput": 1000, "mean_ttft_ms": 50}})",
            concurrency));
  };
  for (int i = 0; i < 6; ++i) write_result(fmt::format("runs/{}.json", i), 8);
  write_result("new.json", 16);
  EXPECT_TRUE(has(refusal("laptime diff runs new.json"), "which has concurrency 16, and not 8"));
}

TEST_F(HistoryGate, GoesByTheRunsFromWhereItsBranchForked) {
  Strings commits;
  for (int i = 0; i < 12; ++i) {
    commits.push_back(harmless_commits(1));
    write_run_record(fmt::format("runs/r{}", i), i < 6 ? 100 : 150, commits.back());
  }
  in_repo("git switch -q -c topic " + commits[5]);
  for (int i = 0; i < 8; ++i) {
    write_run_record(fmt::format("runs/topic{}", i), 120, commit("true", "Topic"));
  }
  write_run_record("new", 120, commit("true", "Topic"));
  EXPECT_EQ(run("cd repo && laptime diff ../runs ../new --fail-above 5%").status, 1);
}

TEST_F(HistoryGate, PicksTheSeriesOfTheNewRunAndNamesTheCause) {
  for (int i = 0; i < 6; ++i) {
    write_profile(fmt::format("runs/{}.laptime", 2 * i),
                  {mm(4096, 4096, 4096, fraction_of(1ms, noisy(0.005)))});
    write_profile(fmt::format("runs/{}.laptime", 2 * i + 1), {mm(4096, 4096, 4096, 9ms)},
                  "NVIDIA A100");
  }
  write("new.json", program({mm(4096, 4096, 4096, 4ms, "float")}).json());
  const Value report = printed("laptime diff runs new.json --fail-above 5% --format json");
  EXPECT_NEAR(number_at(report, "ratio"), 4, 0.05);
  EXPECT_EQ(column(at(report, "causes"), "cause").at(0), "precision");
}

TEST_F(HistoryGate, TakesTracesThatNameNoRankForRuns) {
  for (int i = 0; i < 12; ++i) {
    write(fmt::format("runs/{}.json", i),
          program({mm(4096, 4096, 4096, fraction_of(i < 6 ? 2ms : 1ms, noisy(0.005)))}).json());
  }
  write("new.json", program({mm(4096, 4096, 4096, 1200us)}).json());
  EXPECT_EQ(run("laptime diff runs new.json --fail-above 5%").status, 1);
}

TEST_F(HistoryGate, RefusesWhatIsNoHistoryOrCouldBeSeveral) {
  write_log("two/before.log", 100);
  write_log("two/after.log", 200);
  write_log("new.log", 100);
  EXPECT_TRUE(has(refusal("laptime diff two new.log"), "holds 2 logged runs"));
  for (int i = 0; i < 6; ++i) {
    write_log(fmt::format("runs/gpt-{}.log", i), 100);
    write_log(fmt::format("runs/gpt-7b-{}.log", i), 300);
    write_log(fmt::format("runs/dit-{}.log", i), 300);
  }
  EXPECT_TRUE(has(refusal("laptime diff runs new.log"), "could be a run of 3 series"));
  EXPECT_EQ(run("cp new.log gpt.log; laptime diff runs gpt.log --fail-above 5%").status, 0);
}

}  // namespace
}  // namespace laptime::test
