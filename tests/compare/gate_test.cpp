// The gate passes only on evidence that B is not slower, and its reason names what was left out.
#include <fmt/format.h>

#include "laptime/analysis/job/make_job.h"
#include "laptime/base/text.h"
#include "laptime/compare/result_gate.h"
#include "laptime/explain/diff.h"
#include "laptime/readers/results/reader.h"
#include "support/checks.h"
#include "support/commands.h"
#include "support/runs.h"
#include "support/trace_builder.h"

namespace laptime::test {
namespace {

using RowTimes = std::vector<Nanos>;

Gate gate_on(const TraceBuilder& a, const TraceBuilder& b, double limit = 0.05) {
  return *pair_of(a.job(), b.job(), limit).gate;
}

Gate gate_on(const RowTimes& a, const RowTimes& b, double limit = 0.05) {
  return gate_on(steps_of(a), steps_of(b), limit);
}

/// `count` steps, of which the first have these times and the others 10 ms.
RowTimes beginning_with(RowTimes first, std::size_t count = 10) {
  first.resize(count, 10ms);
  return first;
}

::testing::AssertionResult fails_with(const Gate& gate, const std::string& words) {
  if (gate.passed()) return ::testing::AssertionFailure() << "it passed: " << gate.reason();
  return has(gate.reason(), words);
}

::testing::AssertionResult passes_with(const Gate& gate, const std::string& words) {
  if (!gate.passed()) return ::testing::AssertionFailure() << "it failed: " << gate.reason();
  return has(gate.reason(), words);
}

TEST(Gate, FailsOnlyAboveItsLimit) {
  EXPECT_TRUE(gate_on(RowTimes{100ms}, {107ms}, 0.07).passed());
  EXPECT_FALSE(gate_on(RowTimes{100ms}, {107'001us}, 0.07).passed());
  EXPECT_FALSE(gate_on(RowTimes{100ms}, {102ms}, 0.01).passed());
  EXPECT_TRUE(gate_on(RowTimes{100ms}, {50ms}, 0).passed());
}

TEST(Gate, UnsurePassesOnlyIfItsWholeIntervalWould) {
  EXPECT_TRUE(fails_with(gate_on({100ms, 90ms, 110ms}, {94ms, 114ms, 104ms}), "unsure"));
  EXPECT_TRUE(passes_with(gate_on({100ms, 90ms, 110ms}, {94ms, 114ms, 104ms}, 0.5), "unsure"));
}

TEST(Gate, MeansThatAgreeInLargeNoiseAreNoEvidence) {
  EXPECT_TRUE(fails_with(gate_on({100ms, 70ms, 130ms}, {75ms, 131ms, 100ms}), "could hide"));
  const RowTimes with_checkpoints{10ms, 10ms, 50ms, 10ms, 10ms, 50ms};
  EXPECT_TRUE(gate_on(with_checkpoints, with_checkpoints).passed());
}

TEST(Gate, PeriodicWorkOnOtherStepsIsNoNoise) {
  RowTimes a(60, 10ms);
  RowTimes b(60, 10ms);
  for (std::size_t i = 19; i < a.size(); i += 20) a[i] = b[i - 2] = 100ms;
  EXPECT_TRUE(gate_on(a, b).passed());
}

TEST(Gate, StepsThatOnlyTheLongerRunReachesHideNothing) {
  RowTimes with_costly_end(12, 10ms);
  with_costly_end.resize(20, 60ms);
  EXPECT_TRUE(fails_with(gate_on(with_costly_end, RowTimes(12, 15ms)),
                         "in the first 12 steps, which both ran: 10.0 ms -> 15.0 ms"));
  EXPECT_TRUE(gate_on(with_costly_end, RowTimes(12, 10ms)).passed());
  EXPECT_TRUE(fails_with(gate_on(RowTimes(12, 10ms), {10ms}), "B has only 1 step, where A has 12"));
}

TEST(Gate, WarmUpThatBothHaveMayVary) {
  EXPECT_TRUE(passes_with(
      gate_on(beginning_with({90ms, 70ms, 50ms, 40ms}), beginning_with({90ms, 70ms, 50ms, 48ms})),
      "B lost 8.00 ms more than A"));
}

TEST(Gate, OneSlowFirstStepIsExcusedAndSaid) {
  EXPECT_TRUE(passes_with(gate_on(beginning_with({}), beginning_with({50ms})),
                          "B lost 40.0 ms more than A in its 1 warm-up step"));
  EXPECT_EQ(gate_on(beginning_with({50ms}), beginning_with({50ms})).caveats, Strings{});
}

TEST(Gate, FurtherWarmUpThatOnlyBHasCounts) {
  const RowTimes slow_start = beginning_with({30ms, 30ms, 30ms, 30ms});
  EXPECT_TRUE(fails_with(gate_on(beginning_with({}), slow_start),
                         "B is 67% slower with its 3 warm-up steps"));
  EXPECT_EQ(judge(steps_of(beginning_with({})).job(), steps_of(slow_start).job()).verdict,
            Verdict::kUnsure);
  EXPECT_EQ(judge(steps_of(slow_start).job(), steps_of(beginning_with({})).job()).verdict,
            Verdict::kUnsure);
  EXPECT_TRUE(gate_on(slow_start, slow_start).passed());
  EXPECT_TRUE(gate_on(slow_start, beginning_with({})).passed());
  EXPECT_FALSE(gate_on(slow_start, beginning_with({30ms, 30ms, 30ms, 90ms})).passed());
}

TEST(Gate, WarmUpThatTheTraceOrTheUserExplainsIsExcused) {
  TraceBuilder compiling = steps_of(beginning_with({50ms, 50ms}));
  compiling.call("cuModuleLoad", 55ms, 40ms);
  EXPECT_TRUE(passes_with(gate_on(steps_of(beginning_with({})), compiling), "2 warm-up steps"));
  const Job a = make_job("a", steps_of(beginning_with({})).profile({.skip = 2}));
  const Job b = make_job("b", steps_of(beginning_with({50ms, 50ms})).profile({.skip = 2}));
  EXPECT_TRUE(passes_with(*pair_of(a, b, 0.05).gate, "2 warm-up steps"));
}

TEST(Gate, WarmUpIsNotMostOfACapture) {
  const RowTimes falling{80ms, 60ms, 45ms, 30ms, 10ms};
  EXPECT_EQ(steps_of(falling).job().samples.size(), 4);
  EXPECT_FALSE(gate_on(beginning_with({}), falling).passed());
}

TEST(Gate, SlowStepsThatLostAKernelCount) {
  const TraceBuilder a = steps_of(beginning_with({}, 5));
  TraceBuilder slow = steps_of({10ms, 10ms, 40ms, 10ms, 40ms});
  EXPECT_TRUE(fails_with(gate_on(a, slow.launch(55ms).launch(105ms)), "2 steps that lost kernels"));
  EXPECT_TRUE(gate_on(a, steps_of(beginning_with({}, 5)).launch(28ms)).passed());
  // The first whole step is not the first step.
  EXPECT_TRUE(
      fails_with(gate_on(a, steps_of(beginning_with({10ms, 200ms})).launch(9ms)), "warm-up"));
}

/// Steps of 20 ms with eight equal kernels each, marked by these two phases or not at all.
TraceBuilder paired_steps(const std::string& phases) {
  TraceBuilder builder;
  for (int step = 0; step < 5; ++step) {
    for (int i = 0; i < 8; ++i) {
      const Nanos start = 1ms + step * 20ms + i * 2500us;
      builder.launch(start).kernel(fmt::format("k{}", i % 4), start + 5us, 2ms);
    }
    for (std::size_t edge = 0; edge < phases.size(); ++edge) {
      builder.raw(fmt::format(
          R"({{"ph": "{}", "cat": "user_annotation", "name": "ProfilerStep#{}", "pid": 1, "tid": 1, "ts": {}}})",
          phases[edge], step,
          TraceBuilder::timestamp(1ms + (step + static_cast<int>(edge)) * 20ms)));
    }
  }
  return builder;
}

TEST(Gate, StepsMarkedByBeginAndEndAreRead) {
  for (const char* phases : {"BE", "be"}) {
    EXPECT_EQ(paired_steps(phases).job().samples, std::vector<double>(5, 20e6));
    EXPECT_EQ(
        profile_from_text(paired_steps(phases).json(), {.block_size = 256}).ranks[0].steps.size(),
        5);
    EXPECT_TRUE(fails_with(gate_on(steps_of(beginning_with({})), paired_steps(phases)), "slower"));
  }
}

TEST(Gate, GuessedStepsAreNoMatchForMarkedOnes) {
  for (const char* phases : {"", "B"}) {
    EXPECT_TRUE(fails_with(gate_on(paired_steps("BE"), paired_steps(phases)), "were guessed"));
  }
  EXPECT_TRUE(passes_with(gate_on(paired_steps(""), paired_steps("")), "were guessed"));
}

TEST(Gate, ATraceWithoutItsDeviceIsNoEvidence) {
  const TraceBuilder host = TraceBuilder().step(0ms, 5ms).op("aten::mm", 1ms, 1ms);
  EXPECT_TRUE(fails_with(gate_on(steps_of({10ms}), host), "no device work"));
}

class Gating : public CommandTest {
 protected:
  static std::string log_of(const std::vector<double>& seconds, const std::string& prefix = "",
                            const std::string& rest = "loss: 1.0") {
    std::string log;
    for (std::size_t i = 0; i < seconds.size(); ++i) {
      log +=
          fmt::format("{}completed step: {}, seconds: {:.3f}, {}\n", prefix, i, seconds[i], rest);
    }
    return log;
  }

  /// What a gate of 5% says on standard error, which must be a failure.
  [[nodiscard]] std::string failure(const std::string& sides = "a b") const {
    const Outcome outcome = run("laptime diff " + sides + " --fail-above 5%");
    EXPECT_EQ(outcome.status, 1) << outcome.out << outcome.err;
    return outcome.err;
  }

  [[nodiscard]] std::string failure_of_logs(const std::string& a, const std::string& b) const {
    write("a", a);
    write("b", b);
    return failure();
  }

  /// Three repeats that run `script` before they log their steps.
  void record(const std::string& folder, const std::string& script) const {
    write(folder + ".sh", script + "\nprintf '" + log_of(steady) + "'");
    static_cast<void>(run("laptime run --repeats 3 -o " + folder + " -- sh " + folder + ".sh"));
  }

  /// A record with a serving result for each of `changes`, whose members outrank the usual ones.
  void record_load(const std::string& folder, const Strings& changes) const {
    std::string lines;
    for (const std::string& members : changes) {
      Object result = members_of(parse_json("{" + members + "}"));
      const Value usual = parse_json(
          R"({"request_rate": 2, "completed": 100, "failed": 0, "duration": 50, "mean_e2el_ms": 200,
              "request_throughput": 2, "mean_ttft_ms": 20, "std_ttft_ms": 5, "model_id": "m",
              "total_input_tokens": 1000, "total_output_tokens": 1000})");
      for (const Member& member : members_of(usual)) {
        if (find(result, member.key) == nullptr) result.push_back(member);
      }
      lines += text_of(result) + "\n";
    }
    write("result", lines);
    static_cast<void>(run("rm -rf " + folder + "; laptime run -o " + folder +
                          " -- sh -c 'cp result $LAPTIME_RUN_DIR/load.json'"));
  }

  const std::vector<double> steady = std::vector<double>(40, 1);
};

TEST_F(Gating, ALogsSlowStartCounts) {
  std::vector<double> slow = steady;
  std::fill_n(slow.begin(), 18, 3);
  EXPECT_TRUE(has(failure_of_logs(log_of(steady), log_of(slow)), "17 warm-up steps"));
  EXPECT_TRUE(has(notes_on(printed("laptime compare a b --format json"), "warmup"),
                  "only b has slow steps that are left out"));
  const Outcome skipped = run("laptime diff a b --fail-above 5% --skip 18");
  EXPECT_EQ(skipped.status, 0);
  EXPECT_TRUE(has(skipped.err, "gate passed: B is not slower by more than the 5% allowed; but B"));
}

TEST_F(Gating, RestartsDoNotEachBuyAnExcuse) {
  const std::string epoch = log_of({9, 1, 1, 1, 1});
  const std::string start = "Calculated TFLOPs per pass: 1\n";
  EXPECT_TRUE(
      has(failure_of_logs(log_of(steady), epoch + start + epoch + start + epoch), "warm-up"));
}

TEST_F(Gating, ALogThatCrashedDivergedOrLostLinesFails) {
  EXPECT_TRUE(has(failure_of_logs(log_of(steady), log_of({1, 1, 1}) + "RuntimeError: CUDA error\n"),
                  "B crashed after 3 steps, where A has 40: RuntimeError"));
  EXPECT_TRUE(has(failure_of_logs(log_of(steady), log_of(steady, "", "loss: nan")), "not finite"));
  EXPECT_TRUE(
      has(failure_of_logs(log_of(steady), log_of({1, 1}) + "completed step: 2, seconds: ?,\n"),
          "cannot be trusted"));
}

TEST_F(Gating, ACrashAfterTheLastStepFailsHoweverFarBGot) {
  std::string frames;
  for (int i = 0; i < 80; ++i) frames += "frame #1: c10::Error + 0x10 (in libc10.so)\n";
  for (const std::string& end :
       Strings{"torch.OutOfMemoryError: CUDA out of memory\n", "Bus error (core dumped)\n",
               "[Rank 0] Watchdog caught collective operation timeout\n",
               "Memory access fault by GPU node-2\n", "RuntimeError: no\n" + frames}) {
    EXPECT_TRUE(has(failure_of_logs(log_of(steady), log_of(steady) + end), "B crashed after 40"));
    EXPECT_EQ(run("laptime diff b b --fail-above 5%").status, 0);
  }
}

TEST_F(Gating, AnErrorThatEndedNothingIsNoCrash) {
  write("a", log_of(steady));
  write("b", "ImportError: no apex; going on without it\n" + log_of(std::vector<double>(30, 1)) +
                 "Exception ignored in: <function __del__>\nTraceback (most recent call last):\n"
                 "AssertionError: can only test a child process\nMean Absolute Error: 0.3\n");
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").err, "");
}

TEST_F(Gating, ALineThatAveragesManyStepsIsNotOneFirstStep) {
  const auto megatron = [](int first_ms) {
    std::string log;
    for (int i = 1; i <= 5; ++i) {
      log += fmt::format("iteration {}/ 500 | elapsed time per iteration (ms): {}.0 |\n", 100 * i,
                         i == 1 ? first_ms : 1000);
    }
    return log;
  };
  EXPECT_TRUE(has(failure_of_logs(megatron(1000), megatron(5000)), "100 warm-up steps"));
  write("a", megatron(4500));
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").status, 0);
}

TEST_F(Gating, AnEarlierRunInTheSameLogDoesNotDiluteTheLast) {
  EXPECT_TRUE(
      has(failure_of_logs(log_of(steady), log_of(steady) + log_of(std::vector<double>(40, 1.09))),
          "B is slower by more than"));
}

TEST_F(Gating, OneSlowOrMissingRankFails) {
  std::string seven;
  for (int rank = 0; rank < 7; ++rank) seven += log_of(steady, fmt::format("[rank{}]: ", rank));
  const std::string all = seven + log_of(steady, "[rank7]: ");
  EXPECT_TRUE(has(failure_of_logs(all, seven + log_of(std::vector<double>(40, 1.2), "[rank7]: ")),
                  "slowest rank"));
  EXPECT_TRUE(has(failure_of_logs(all, seven), "B has the steps of 7 ranks"));
  EXPECT_TRUE(has(failure_of_logs(all, seven + log_of({1, 1, 1}, "[rank7]: ")),
                  "a rank of B ended after 3 steps, where another has 40"));
}

TEST_F(Gating, LessWorkInTheSameTimeFails) {
  EXPECT_TRUE(has(failure_of_logs(log_of(steady, "", "Tokens/s/device: 800"),
                                  log_of(steady, "", "Tokens/s/device: 400")),
                  "does only 50% of A's work"));
}

TEST_F(Gating, TimeBetweenStepsAndInProfiledOnesCounts) {
  const auto own_log = [](int pause_ms, int profiled_ms) {
    std::string log = R"({"format": "laptime-steps", "version": 1})";
    for (int i = 0; i < 20; ++i) {
      const bool profiled = i >= 5 && i < 10;
      log += fmt::format(
          "\n{{\"step\": {}, \"duration_ns\": {}e6, \"before_ns\": {}e6, \"profiled\": {}}}", i,
          profiled ? profiled_ms : 100, i % 10 == 3 ? pause_ms : 0, profiled);
    }
    return log + "\n";
  };
  EXPECT_TRUE(has(failure_of_logs(own_log(0, 150), own_log(900, 150)), "between its steps"));
  EXPECT_TRUE(has(failure_of_logs(own_log(0, 150), own_log(0, 400)), "5 profiled steps"));
  EXPECT_EQ(run("laptime diff b b --fail-above 5%").status, 0);
}

TEST_F(Gating, ARepeatThatCrashedStoppedEarlyOrIsUnfinishedFails) {
  record("a", "");
  record("b", "case $LAPTIME_RUN_DIR in */[23]) echo CUDA out of memory; exit 1;; esac");
  EXPECT_TRUE(has(failure(), "2 of B's 3 runs did not pass: oom"));
  EXPECT_EQ(run("laptime diff b a --fail-above 5%").status, 0);
  record("c", "case $LAPTIME_RUN_DIR in */2) exit;; esac");
  EXPECT_TRUE(has(failure("a c"), "left out 1 run that logged no steps"));
  write("short", log_of({1, 1}));
  record("f", "case $LAPTIME_RUN_DIR in */2) exec cat short;; esac");
  EXPECT_TRUE(has(failure("a f"), "a repeat of B ended after 2 steps"));
  record("d", "exit");
  EXPECT_TRUE(has(failure("a d"), "B logged no steps"));
  static_cast<void>(run("cp -r a e; rm e/3/run.json"));
  EXPECT_TRUE(has(failure("a e"), "e/3: the run has not finished"));
}

TEST_F(Gating, OneRepeatsSlowStartCounts) {
  write("slow", log_of({9, 9, 9, 9, 1, 1, 1, 1, 1, 1}));
  record("a", "");
  record("b", "case $LAPTIME_RUN_DIR in */3) exec cat slow;; esac");
  EXPECT_TRUE(has(failure(), "warm-up"));
}

TEST_F(Gating, ALogThatDisagreesWithItsTraceIsSaidAndCounts) {
  write("t.json", steps_of({9ms, 9ms, 9ms}).json());
  write("a.txt", log_of({0.09, 0.09, 0.09}));
  write("b.txt", log_of({0.18, 0.18, 0.18}));
  static_cast<void>(run(R"(for s in a b; do
      laptime run -o $s -- sh -c 'cat $0.txt; cp t.json $LAPTIME_RUN_DIR' $s; done)"));
  EXPECT_TRUE(has(failure(), "in their logs, B is slower"));
  EXPECT_EQ(text_of(at(printed("laptime diff a b --format json"), "verdict")), "slower");
  for (const std::string command : {"diff", "compare"}) {
    EXPECT_TRUE(has(unwrapped(run("laptime " + command + " a b").out),
                    "in their traces, and 2.00x in their logs"));
  }
}

TEST_F(Gating, AServerIsJudgedByItsLatencyAndItsFailures) {
  record_load("a", {""});
  for (const auto& [change, reason] : std::vector<std::pair<std::string, std::string>>{
           {R"("mean_e2el_ms": 3000)", "mean latency is worse by more than the 5% allowed"},
           {R"("mean_ttft_ms": 29)", "mean TTFT is worse"},
           {R"("request_throughput": 1.5)", "request throughput is worse"},
           {R"("completed": 98, "failed": 2)", "2 of B's 100 requests failed"},
           {R"("doubts": [{"code": "interrupted", "message": "it was interrupted"}])",
            "interrupted"},
           {R"("request_rate": 1)", "another load"},
           {R"("completed": 3, "total_input_tokens": 30, "total_output_tokens": 30)",
            "B has only 3 requests, where A has 100"},
           {R"("total_output_tokens": 500)", "another load"}}) {
    record_load("b", {change});
    EXPECT_TRUE(has(failure(), reason));
  }
  record_load("b", {R"("mean_e2el_ms": 3000)"});
  EXPECT_TRUE(run("laptime diff a b")
                  .out.starts_with("B is 15.0x slower than A: 200 ms -> 3.00 s per request\n"));
  record_load("b", {R"("mean_e2el_ms": 204, "mean_ttft_ms": 21.5)"});
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").status, 0);
}

TEST_F(Gating, AWarmCacheIsNoEvidence) {
  const std::string warm = R"("total_cached_tokens": 990, "doubts": [{"code": "cache-hits"}])";
  const auto verdict = [&](const std::string& pair) {
    return text_of(at(printed("laptime diff --format json " + pair), "verdict"));
  };
  record_load("a", {R"("total_cached_tokens": 0)"});
  record_load("b", {warm + R"(, "mean_e2el_ms": 100, "request_throughput": 4, "duration": 25)"});
  EXPECT_TRUE(has(failure(), "B had 99% of its prompts' tokens from the server's cache"));
  EXPECT_EQ(verdict("a b"), "unsure");
  EXPECT_EQ(verdict("b a"), "unsure");
  EXPECT_TRUE(run("laptime compare a b").out.starts_with("No ratio: b may not"));
  EXPECT_TRUE(run("laptime compare a b --allow shortcut").out.starts_with("b has the highest"));
  const Outcome alike = run("laptime diff b b --fail-above 5%");
  EXPECT_EQ(alike.status, 0);
  EXPECT_TRUE(has(alike.err, "but B warns"));
  record_load("b", {warm + R"(, "mean_e2el_ms": 400)"});
  EXPECT_EQ(verdict("a b"), "slower");
  // Hits on a prefix that the prompts share by design are the server's own gain.
  record_load("b", {R"("total_cached_tokens": 500, "mean_e2el_ms": 100)"});
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").status, 0);
}

TEST_F(Gating, ADoubtThatFavoursBFails) {
  const auto load = [](const std::string& code, const std::string& sent = "") {
    const std::string doubt = fmt::format(R"({{"code": "{0}", "message": "{0}"}})", code);
    return fmt::format(R"("laptime_load": 1, "sent": {{{}"chat_template": false}}, "doubts": [{}])",
                       sent, code.empty() ? "" : doubt);
  };
  record_load("a", {load("")});
  for (const std::string code :
       {"cache-unknown", "prompts-repeated", "too-few-requests", "falling-behind"}) {
    record_load("b", {load(code)});
    EXPECT_TRUE(has(failure(), "warns that " + code));
    EXPECT_EQ(run("laptime diff b b --fail-above 5%").status, 0) << code;
  }
  record_load("b", {load("profiled")});
  EXPECT_TRUE(has(failure("b a"), "only A warns that profiled"));
  record_load("b", {load("cache-unknown", R"("cache_salted": true, "fields": {"top_k": 1}, )")});
  const Outcome salted = run("laptime diff a b --fail-above 5%");
  EXPECT_EQ(salted.status, 0);
  EXPECT_TRUE(has(unwrapped(salted.err), "their requests differ in top_k"));
  record_load("a", {load("cache-unknown")});
  record_load("b", {load("cache-unknown") + R"(, "mean_ttft_ms": 5)"});
  EXPECT_TRUE(has(failure(), "as from a warm cache"));
}

TEST_F(Gating, EachLoadOfASweepMustBeThereAndHold) {
  record_load("a",
              {R"("label": "low")", R"("label": "high", "request_rate": 9, "mean_e2el_ms": 9000)"});
  record_load("b", {R"("label": "low")"});
  EXPECT_TRUE(has(failure(), "B has no result like A's at high"));
  record_load("b", {R"("mean_e2el_ms": 400)", R"("request_rate": 9, "mean_e2el_ms": 8000)"});
  EXPECT_TRUE(has(failure(), "mean latency at low is worse"));
}

TEST_F(Gating, LatenciesThatAgreeInLargeNoiseAreNoEvidence) {
  record_load("a", {""});
  record_load("b", {R"("mean_e2el_ms": 120)", R"("mean_e2el_ms": 320)", R"("mean_e2el_ms": 160)"});
  EXPECT_TRUE(has(failure(), "of the mean latency, could hide more than the 5% allowed"));
}

TEST_F(Gating, EachRowOfABenchmarkMeetsItsOwnLike) {
  const std::string text = read_bytes(source_path("tests/data/bench-v1.json"));
  const std::vector<laptime::Run> a = read_bench_run(parse_json(text));
  const auto failures_of = [&](const std::vector<laptime::Run>& b) {
    Gate gate{0.05};
    check_results(a, b, gate);
    return gate.failures.size();
  };
  EXPECT_EQ(failures_of({a.rbegin(), a.rend()}), 0);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!a[i].passed() || !a[i].value(Metric::kTime)) continue;
    std::vector<laptime::Run> b = a;
    b[i].figures.at(Metric::kTime).value *= 1.1;
    EXPECT_EQ(failures_of(b), 1) << i;
    b.erase(b.begin() + static_cast<std::ptrdiff_t>(i));
    EXPECT_EQ(failures_of(b), 1) << i;
  }
}

}  // namespace
}  // namespace laptime::test
