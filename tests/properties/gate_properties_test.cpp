// From any A, a B that is worse never passes the gate silently, and one that is equal passes.
#include <fmt/format.h>

#include <numeric>

#include "laptime/base/json.h"
#include "laptime/commands/command.h"
#include "laptime/model/record/record.h"
#include "support/files.h"
#include "support/properties.h"
#include "support/trace_builder.h"

namespace laptime::test {
namespace {

using StepTimes = std::vector<Nanos>;

int between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

/// Each step moves by up to 1%.
StepTimes with_noise(StepTimes steps) {
  for (Nanos& step : steps) step += step * between(-100, 100) / 10'000;
  return steps;
}

/// Perhaps with warm-up, and perhaps with a checkpoint every few steps.
StepTimes any_run() {
  StepTimes steps(static_cast<std::size_t>(between(8, 40)), between(200, 2000) * 1ms);
  const auto period = static_cast<std::size_t>(between(5, 60));
  for (std::size_t i = period - 1; i < steps.size(); i += period) steps[i] *= 3;
  for (int i = between(0, 2); i-- > 0;) steps[static_cast<std::size_t>(i)] *= between(3, 30);
  return steps;
}

struct Slowed {
  StepTimes steps;
  std::vector<std::size_t> slow;
};

/// Its first, last, periodic or random steps add 6% to 300% to its total.
Slowed slowed(const StepTimes& run) {
  Slowed result{run};
  const int pattern = between(0, 3);
  const auto count = static_cast<std::size_t>(between(1, static_cast<int>(run.size())));
  for (std::size_t i = 0; i < run.size(); ++i) {
    const std::array chosen{i < count, i >= run.size() - count, i % count == 0, between(0, 3) == 0};
    if (chosen.at(static_cast<std::size_t>(pattern))) result.slow.push_back(i);
  }
  RC_PRE(!result.slow.empty());
  const Nanos more = std::reduce(run.begin(), run.end()) * between(6, 300) / 100;
  for (const std::size_t i : result.slow) result.steps[i] += more / std::ssize(result.slow);
  return result;
}

std::string log_text(const StepTimes& steps) {
  std::string log;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    log +=
        fmt::format("completed step: {}, seconds: {:.3f}, loss: 1\n", i, to_double(steps[i]) / 1e9);
  }
  return log;
}

/// The steps in `losing` lose a kernel.
std::string trace_text(const StepTimes& steps, const std::vector<std::size_t>& losing = {}) {
  TraceBuilder builder = steps_of(steps);
  for (const std::size_t i : losing) {
    builder.launch(std::reduce(steps.begin(), steps.begin() + static_cast<int>(i) + 1) - 1ms);
  }
  return builder.json();
}

struct GateAnswer {
  bool passed;
  std::string reason;
};

/// `laptime diff a b --fail-above 5%`, in this process.
GateAnswer gate_in(const Scratch& scratch) {
  const cli::Command command = cli::diff_command({});
  command.option("--fail-above")->set("5%");
  const Value data = command.report({scratch.path("a"), scratch.path("b")}).data;
  return {text_of(at(data, {"gate", "passed"})) == "true", text_of(at(data, {"gate", "reason"}))};
}

void write_repeat(const Scratch& scratch, const std::string& folder, const std::string& file,
                  const std::string& content, RunStatus status = RunStatus::kPass) {
  scratch.write(folder + file, content);
  write_record({.path = scratch.path(folder),
                .folder = scratch.path(folder),
                .code = "same",
                .status = status,
                .wall = 1s});
}

TEST(GateProperty, SlowerStepsNeverPassSilently) {
  check([] {
    const StepTimes a = with_noise(any_run());
    const auto [b, slow] = slowed(a);
    const int form = between(0, 2);
    const Scratch scratch;
    scratch.write("a", form == 0 ? log_text(a) : trace_text(a));
    scratch.write("b",
                  form == 0 ? log_text(b) : trace_text(b, form == 1 ? slow : decltype(slow){}));
    const GateAnswer gate = gate_in(scratch);
    RC_LOG() << gate.reason << "\n" << log_text(a) << log_text(b);
    RC_ASSERT(!gate.passed || contains(gate.reason, "more than A in its"));
    // Only what can be taken for warm-up is ever excused.
    RC_ASSERT(!gate.passed || slow.front() < 3);
  });
}

TEST(GateProperty, AnEqualRunPasses) {
  check([] {
    const StepTimes run = any_run();
    const bool traced = between(0, 1) == 1;
    const Scratch scratch;
    for (const char* side : {"a", "b"}) {
      scratch.write(side, traced ? trace_text(with_noise(run)) : log_text(with_noise(run)));
    }
    const GateAnswer gate = gate_in(scratch);
    RC_LOG() << gate.reason << "\n" << log_text(run);
    RC_ASSERT(gate.passed);
  });
}

TEST(GateProperty, RepeatsPassUnlessOneCrashed) {
  check([] {
    const StepTimes run = any_run();
    const int repeats = between(2, 4);
    const int crashed = between(0, repeats);  // 0 is none
    const auto how = static_cast<RunStatus>(between(1, 4));
    const Scratch scratch;
    for (int i = 1; i <= repeats; ++i) {
      write_repeat(scratch, fmt::format("a/{}", i), kOutputLog, log_text(with_noise(run)));
      write_repeat(scratch, fmt::format("b/{}", i), kOutputLog, log_text(with_noise(run)),
                   i == crashed ? how : RunStatus::kPass);
    }
    const GateAnswer gate = gate_in(scratch);
    RC_LOG() << gate.reason;
    RC_ASSERT(gate.passed == (crashed == 0));
    RC_ASSERT(gate.passed || contains(gate.reason, "did not pass"));
  });
}

TEST(GateProperty, AServerPassesUnlessRequestsFailedOrTookLonger) {
  check([] {
    const int requests = between(10, 5000);
    const int latency = between(50, 5000);
    const int failed = between(0, 1) * between(1, requests - 1);
    const int percent = between(0, 1) == 0 ? between(98, 102) : between(106, 1500);
    const auto result = [&](int lost, double ms) {
      return text_of(Object{{"request_rate", 4},
                            {"completed", requests - lost},
                            {"failed", lost},
                            {"request_throughput", 4},
                            {"mean_e2el_ms", ms}});
    };
    const Scratch scratch;
    write_repeat(scratch, "a", "/load.json", result(0, latency));
    write_repeat(scratch, "b", "/load.json", result(failed, latency * percent / 100.0));
    const GateAnswer gate = gate_in(scratch);
    RC_ASSERT(gate.passed == (failed == 0 && percent < 105));
    RC_ASSERT(contains(gate.reason, "requests failed") == (failed > 0));
  });
}

}  // namespace
}  // namespace laptime::test
