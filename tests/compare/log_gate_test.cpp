// The gate on logs and on run records.
#include <fmt/format.h>

#include "compare/gating.h"
#include "support/trace_builder.h"

namespace laptime::test {
namespace {

class LogGate : public GateTest {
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

  const std::vector<double> steady = std::vector<double>(40, 1);
};

TEST_F(LogGate, ALogsSlowStartCounts) {
  std::vector<double> slow = steady;
  std::fill_n(slow.begin(), 18, 3);
  EXPECT_TRUE(has(failure_of_logs(log_of(steady), log_of(slow)), "17 warm-up steps"));
  EXPECT_TRUE(has(notes_on(printed("laptime compare a b --format json"), "warmup"),
                  "only b has slow steps that are left out"));
  const Outcome skipped = run("laptime diff a b --fail-above 5% --skip 18");
  EXPECT_EQ(skipped.status, 0);
  EXPECT_TRUE(has(skipped.err, "gate passed: B is not slower by more than the 5% allowed; but B"));
}

TEST_F(LogGate, RestartsDoNotEachBuyAnExcuse) {
  const std::string epoch = log_of({9, 1, 1, 1, 1});
  const std::string start = "Calculated TFLOPs per pass: 1\n";
  EXPECT_TRUE(
      has(failure_of_logs(log_of(steady), epoch + start + epoch + start + epoch), "warm-up"));
}

TEST_F(LogGate, ALogThatCrashedDivergedOrLostLinesFails) {
  EXPECT_TRUE(has(failure_of_logs(log_of(steady), log_of({1, 1, 1}) + "RuntimeError: CUDA error\n"),
                  "B crashed after 3 steps, where A has 40: RuntimeError"));
  EXPECT_TRUE(has(failure_of_logs(log_of(steady), log_of(steady, "", "loss: nan")), "not finite"));
  EXPECT_TRUE(
      has(failure_of_logs(log_of(steady), log_of({1, 1}) + "completed step: 2, seconds: ?,\n"),
          "cannot be trusted"));
}

TEST_F(LogGate, ACrashAfterTheLastStepFailsHoweverFarBGot) {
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

TEST_F(LogGate, AnErrorThatEndedNothingIsNoCrash) {
  write("a", log_of(steady));
  write("b", "ImportError: no apex; going on without it\n" + log_of(std::vector<double>(30, 1)) +
                 "Exception ignored in: <function __del__>\nTraceback (most recent call last):\n"
                 "AssertionError: can only test a child process\nMean Absolute Error: 0.3\n");
  EXPECT_EQ(run("laptime diff a b --fail-above 5%").err, "");
}

TEST_F(LogGate, ALineThatAveragesManyStepsIsNotOneFirstStep) {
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

TEST_F(LogGate, AnEarlierRunInTheSameLogDoesNotDiluteTheLast) {
  EXPECT_TRUE(
      has(failure_of_logs(log_of(steady), log_of(steady) + log_of(std::vector<double>(40, 1.09))),
          "B is slower by more than"));
}

TEST_F(LogGate, OneSlowOrMissingRankFails) {
  std::string seven;
  for (int rank = 0; rank < 7; ++rank) seven += log_of(steady, fmt::format("[rank{}]: ", rank));
  const std::string all = seven + log_of(steady, "[rank7]: ");
  EXPECT_TRUE(has(failure_of_logs(all, seven + log_of(std::vector<double>(40, 1.2), "[rank7]: ")),
                  "slowest rank"));
  EXPECT_TRUE(has(failure_of_logs(all, seven), "B has the steps of 7 ranks"));
  EXPECT_TRUE(has(failure_of_logs(all, seven + log_of({1, 1, 1}, "[rank7]: ")),
                  "a rank of B ended after 3 steps, where another has 40"));
}

TEST_F(LogGate, LessWorkInTheSameTimeFails) {
  EXPECT_TRUE(has(failure_of_logs(log_of(steady, "", "Tokens/s/device: 800"),
                                  log_of(steady, "", "Tokens/s/device: 400")),
                  "does only 50% of A's work"));
}

TEST_F(LogGate, TimeBetweenStepsAndInProfiledOnesCounts) {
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

TEST_F(LogGate, ARepeatThatCrashedStoppedEarlyOrIsUnfinishedFails) {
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

TEST_F(LogGate, OneRepeatsSlowStartCounts) {
  write("slow", log_of({9, 9, 9, 9, 1, 1, 1, 1, 1, 1}));
  record("a", "");
  record("b", "case $LAPTIME_RUN_DIR in */3) exec cat slow;; esac");
  EXPECT_TRUE(has(failure(), "warm-up"));
}

TEST_F(LogGate, ALogThatDisagreesWithItsTraceIsSaidAndCounts) {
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

}  // namespace
}  // namespace laptime::test
