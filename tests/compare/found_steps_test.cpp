// Records whose steps the hook found. A shell script stands in for it, and writes what it would.
#include <fmt/format.h>

#include "laptime/compare/pair.h"
#include "laptime/ingest/step_runs.h"
#include "support/commands.h"
#include "support/eager_loop.h"

namespace laptime::test {
namespace {

/// Returns the lines of `count` steps, which `record` numbers.
std::string lines_of(int count, double ms, const std::string& notes = "") {
  std::string lines;
  for (int i = 0; i < count; ++i) {
    lines += fmt::format("\"duration_ns\": {:.0f}{}}}\n", ms * 1e6 + i % 2, notes);
  }
  return lines;
}

std::string after_trace(int count, double ms) {
  return lines_of(count, ms, R"(, "after_trace": true)");
}

/// Twenty steady steps of 10 ms, and a trace.
std::string up_to_trace() {
  return lines_of(21, 10) + lines_of(7, 30, R"(, "profiled": true)");
}

class FoundSteps : public CommandTest {
 protected:
  void record(const std::string& name, const std::string& steps,
              const std::string& by = "optimizer", const std::string& also = "true") const {
    write(name + ".steps", steps);
    write_program("job", R"(mkdir "$LAPTIME_RUN_DIR/profile"
      { echo '{"format": "laptime-steps", "version": 2, "steps_by": "'$BY'", "steps_are": "'$BY's"}'
        echo '{"steady_from": 1}'
        awk '{ print "{\"step\": " NR - 1 ", " $0 }' "${LAPTIME_RUN_DIR##*/}.steps"
      } >"$LAPTIME_RUN_DIR/profile/steps_rank0.jsonl"; )" +
                             also);
    ASSERT_EQ(run(fmt::format("BY={} laptime run -o {} -- ./job", by, name)).status, 0);
  }

  [[nodiscard]] Value diff() const {
    return printed("laptime diff a b --fail-above 5% --format json");
  }
  static std::string verdict_of(const Value& report) { return text_of(at(report, "verdict")); }
  static bool passes(const Value& report) {
    return text_of(at(report, {"gate", "passed"})) == "true";
  }
};

TEST_F(FoundSteps, ThoseAfterTheTraceCountWhereTheProfilerCostsNothing) {
  record("a", up_to_trace() + after_trace(100, 10));
  const std::string period = after_trace(11, 10) + after_trace(1, 110) + after_trace(28, 10);
  record("b", up_to_trace() + period + period + period);
  const Value report = diff();
  EXPECT_EQ(verdict_of(report), "slower");
  EXPECT_NEAR(number_at(report, "unprofiled_ratio"), 1 + 30.0 / 140, 1e-3);
}

TEST_F(FoundSteps, ThoseAfterTheTraceCountInBothRunsOrInNeither) {
  const std::string checkpoint = after_trace(1, 500);
  record("a", up_to_trace() + after_trace(50, 10) + checkpoint + after_trace(50, 10));
  record("b", up_to_trace() + after_trace(50, 10.5) + checkpoint + after_trace(50, 10.5));
  const Value report = diff();
  EXPECT_EQ(verdict_of(report), "same");
  EXPECT_NEAR(number_at(at(report, "a"), "step_ns"), 1e7, 1);
  EXPECT_TRUE(passes(report));
}

TEST_F(FoundSteps, WhatOnlyLaterStepsShowPassesNoGate) {
  record("a", up_to_trace() + after_trace(200, 13));
  for (const std::string& later :
       {after_trace(150, 13) + after_trace(1, 900), after_trace(150, 16)}) {
    static_cast<void>(run("rm -rf b"));
    record("b", up_to_trace() + after_trace(50, 13) + later);
    const Value report = diff();
    EXPECT_EQ(verdict_of(report), "unsure");
    EXPECT_FALSE(passes(report));
  }
}

TEST_F(FoundSteps, UpdatesAreNotComparedWithCalls) {
  record("a", lines_of(20, 40));
  record("b", lines_of(20, 12), "call");
  const Value report = diff();
  EXPECT_EQ(verdict_of(report), "unsure");
  EXPECT_FALSE(passes(report));
}

TEST_F(FoundSteps, AChangeInAnotherLoopOrInTheCyclePassesNoGate) {
  const auto with_others = [&](const std::string& name, double seconds, int cycle) {
    record(
        name, lines_of(50, 10), "optimizer",
        fmt::format(
            R"(echo '{{"other_loops_ns": {}e9, "steps_for_each": {{"updates": {}}}}}' >>"$LAPTIME_RUN_DIR/profile/steps_rank0.jsonl")",
            seconds, cycle));
  };
  with_others("a", 1, 1);
  for (const auto& [seconds, cycle, is_same] :
       {std::tuple(1.05, 1, true), {2, 1, false}, {1, 3, false}}) {
    static_cast<void>(run("rm -rf b"));
    with_others("b", seconds, cycle);
    const Value report = diff();
    EXPECT_EQ(verdict_of(report), is_same ? "same" : "unsure");
    EXPECT_EQ(passes(report), is_same);
  }
}

TEST_F(FoundSteps, AServerIsJudgedAtOneMixAndWithoutItsWaits) {
  const std::string prefill =
      lines_of(1, 50, R"j(, "mark": "step[EXTEND bs=1 toks=900]", "before_ns": 5e9)j");
  const auto decodes = [](int count) {
    return lines_of(count, 9, R"j(, "mark": "step[DECODE bs=8]", "before_ns": 1e6)j");
  };
  record("a", decodes(9) + prefill + decodes(9) + prefill + decodes(9), "mark");
  record("b", decodes(3) + prefill + decodes(3) + prefill + decodes(3) + prefill, "mark");
  const Value report = diff();
  EXPECT_EQ(verdict_of(report), "same");
  EXPECT_EQ(column(at(report, "step_kinds"), "name"), (Strings{"prefill", "decode bs=8"}));
  EXPECT_NEAR(number_at(at(report, "a"), "step_ns"), (26 * 10e6 + 2 * 51e6) / 28, 1);
}

TEST_F(FoundSteps, TheyGetTheRatesThatTheProgramPrints) {
  record("a", lines_of(20, 10), "optimizer",
         "printf 'completed step: %s, seconds: %s, Tokens/s/device: %s\\n' 1 0.01 500 2 5 1 3 0.01 "
         "500");
  const Value report = printed("laptime steps a --format json");
  EXPECT_NEAR(number_at(report, "tokens_per_sec"), 500, 1e-3);
  EXPECT_NEAR(number_at(at(report, "steps"), "step_ns"), 1e7, 1);
}

TEST_F(FoundSteps, StepsAlsoEndsACommandWhoseLinesAreItsSteps) {
  const Value report = printed(
      "laptime run -o a --format json --steps 5 --pattern 'took (?P<ms>[0-9]+)' -- "
      "sh -c 'while echo took 3; do sleep 0.01; done'");
  EXPECT_EQ(text_of(at(report, "status")), "pass");
  EXPECT_GE(number_at(at(items_of(at(report, "runs"))[0], "steps"), "steady"), 5);
  EXPECT_TRUE(
      has(run("laptime run -o b --steps 5 -- true").err, "ran to its end with 0 steady steps"));
}

Run hooked_run(Nanos unprofiled_step, Job job) {
  StepLog log{.format = "laptime", .steps_by = "optimizer"};
  for (int step = 0; step < 20; ++step) {
    log.ranks[0].push_back({.number = step, .duration = unprofiled_step + step * 1ns});
  }
  Run run = run_of(std::move(log), {});
  run.job = std::make_shared<const Job>(std::move(job));
  return run;
}

/// A loop that its host limits, whose unprofiled steps go as its host's pace does.
Run run_at_pace(Nanos per_launch, int launches) {
  return hooked_run(launches * per_launch / 2, EagerLoop::run([&](EagerLoop& loop, int /*step*/) {
                      loop.host_cost = per_launch;
                      loop.launch_small(launches, 2us);
                    }));
}

Run run_of_graph(Nanos step, int kernels) {
  TraceBuilder trace;
  for (int number = 0; number < 3; ++number) {
    trace.step(number * step, step).call("cudaGraphLaunch", number * step + 1us, 1us);
    for (int i = 0; i < kernels; ++i) trace.kernel("k", number * step + (i + 1) * 3us, 2us);
  }
  return hooked_run(step, trace.job());
}

TEST(FoundStepsOfOneProgram, WhatTheProfilerAddsToAGraphDecidesNothing) {
  const laptime::Run few = run_of_graph(4000us, 100);
  EXPECT_EQ(compare_runs(few, run_of_graph(4400us, 900), {}, {}).value().verdict, Verdict::kUnsure);
  EXPECT_EQ(compare_runs(few, run_of_graph(6000us, 900), {}, {}).value().verdict, Verdict::kSlower);
  const RunPair hidden = compare_pair(run_of_graph(4000us, 900), few, {}, 0.05);
  EXPECT_EQ(hidden.comparison.verdict, Verdict::kUnsure);
  EXPECT_FALSE(hidden.gate.value().passed());
}

TEST(FoundStepsOfOneProgram, AHostsPaceIsNoSureChange) {
  const laptime::Run a = run_at_pace(20us, 400);
  EXPECT_EQ(compare_runs(a, run_at_pace(22us, 400), {}, {}).value().verdict, Verdict::kUnsure);
  EXPECT_EQ(compare_runs(a, run_at_pace(20us, 440), {}, {}).value().verdict, Verdict::kSlower);
}

}  // namespace
}  // namespace laptime::test
