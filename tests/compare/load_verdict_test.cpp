// Verdicts and gates on two loads, whose requests come from a simulated queue.
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

#include <random>

#include "laptime/base/correlated.h"
#include "laptime/compare/pair.h"
#include "laptime/model/served_load.h"
#include "support/checks.h"
#include "support/properties.h"

namespace laptime::test {
namespace {

/// A server that reads one prompt at a time, and is busy for half of the time. Prompts take from 50
/// to 150 ms, and that varies by 3% from run to run.
struct SimulatedQueue {
  std::size_t requests = 0;
  unsigned traffic_seed = 0;
  unsigned noise_seed = 0;

  [[nodiscard]] std::vector<double> ttfts() const {
    std::mt19937 traffic(traffic_seed);
    std::mt19937 noise(~noise_seed);
    boost::random::exponential_distribution<double> gap(5);
    boost::random::normal_distribution<double> jitter(1, 0.03);
    std::vector<double> times;
    double backlog = 0;
    while (times.size() < requests) {
      backlog = std::max(backlog - gap(traffic), 0.0);
      backlog += (0.05 + 0.1 * static_cast<double>(traffic()) * 0x1p-32) * jitter(noise);
      times.push_back(backlog);
    }
    return times;
  }
};

Run load_of(const std::vector<double>& ttfts, double rate = 5) {
  const Distribution times(ttfts);
  Run run{.format = "vllm", .headline = Metric::kTokens, .item = "request", .serves = true};
  run.completed = static_cast<double>(ttfts.size());
  run.failed = 0;
  if (rate > 0) set_fact(run.facts, "request_rate", std::to_string(rate));
  run.set(Metric::kTime, times.mean());
  run.set(Metric::kTtft, times.mean());
  run.set(Metric::kP99Ttft, times.percentile(99));
  run.set(Metric::kTokens, 500);
  run.load = std::make_shared<const ServedLoad>(ServedLoad{ttfts, ttfts});
  return run;
}

RunPair gate_on_p99(const Run& a, const Run& b) {
  return compare_pair(a, b, {.metric = Metric::kP99Ttft}, 0.05);
}

/// Checks a 5% gate on pairs that are unchanged, and on pairs in which B is 20% worse.
void expect_right_gates(std::size_t requests, bool has_same_traffic) {
  const unsigned pairs = std::min(number_from_environment("LAPTIME_CASES", 100U), 100U);
  unsigned passed = 0;
  unsigned caught = 0;
  for (unsigned pair = 0; pair < pairs; ++pair) {
    const Run a = load_of(SimulatedQueue{requests, pair, pair}.ttfts());
    std::vector<double> b =
        SimulatedQueue{requests, has_same_traffic ? pair : pair + 1000, pair + 1000}.ttfts();
    if (gate_on_p99(a, load_of(b)).gate->passed()) ++passed;
    for (double& time : b) time *= 1.2;
    if (!gate_on_p99(a, load_of(b)).gate->passed()) ++caught;
  }
  std::cout << "Of " << pairs << " pairs, " << passed << " passed and " << caught
            << " were caught\n";
  EXPECT_GE(passed, 0.95 * pairs);
  EXPECT_GE(caught, 0.95 * pairs);
}

TEST(LoadVerdict, AGateOnP99IsRightWithTheSameArrivals) {
  expect_right_gates(1000, true);
}

TEST(LoadVerdict, AGateOnP99IsRightWithOtherArrivalsAndManyMoreRequests) {
  expect_right_gates(100'000, false);
}

TEST(LoadVerdict, AP99FromTooFewRequestsIsUnsureAndPassesNoGate) {
  const auto few = load_of(SimulatedQueue{400}.ttfts());
  const RunPair pair = gate_on_p99(few, few);
  EXPECT_EQ(pair.comparison.verdict, Verdict::kUnsure);
  EXPECT_EQ(pair.gate->reason(), "a P99 from 400 requests is unsure; it takes at least 434");
}

TEST(LoadVerdict, P99sThatAgreeByChanceAreUnsureAndPassNoGate) {
  const auto a = load_of(SimulatedQueue{600, 1}.ttfts());
  auto b = load_of(SimulatedQueue{600, 2}.ttfts());
  b.figures = a.figures;
  const RunPair pair = gate_on_p99(a, b);
  EXPECT_EQ(pair.comparison.verdict, Verdict::kUnsure);
  EXPECT_TRUE(has(pair.gate->reason(), "send more requests"));
}

TEST(LoadVerdict, APercentilesIntervalHoldsTheTruthThoughRequestsAreCorrelated) {
  const Distribution truth(SimulatedQueue{500'000, 999, 999}.ttfts());
  for (const double percent : {50, 95, 99}) {
    int held = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
      const auto [low, high] =
          OrderedSamples(SimulatedQueue{3000, seed, seed}.ttfts()).interval(percent);
      if (low <= truth.percentile(percent) && (!high || high >= truth.percentile(percent))) ++held;
    }
    std::cout << "P" << percent << ": " << held << " of 200 held it\n";
    EXPECT_GE(held, 180) << percent;
  }
}

TEST(LoadVerdict, AnOpenLoopIsJudgedByLatencyAndGoodput) {
  auto a = load_of(SimulatedQueue{500}.ttfts());
  auto b = a;
  b.set(Metric::kTokens, 400);  // The last reply came late.
  EXPECT_EQ(compare_pair(a, b, {}, 0.05).comparison.verdict, Verdict::kSame);
  EXPECT_TRUE(compare_pair(a, b, {}, 0.05).gate->passed());
  a.set(Metric::kGoodput, 5);
  b.set(Metric::kGoodput, 4);
  const RunPair pair = compare_pair(a, b, {}, 0.05);
  EXPECT_EQ(pair.comparison.metric, Metric::kGoodput);
  EXPECT_EQ(pair.comparison.verdict, Verdict::kSlower);
  EXPECT_FALSE(pair.gate->passed());
}

TEST(LoadVerdict, AClosedLoopsThroughputHasTheNoiseOfItsLatency) {
  const auto a = load_of({1, 3, 1, 3, 1, 3}, 0);
  auto b = load_of({2, 1, 2, 1, 2, 1}, 0);
  b.set(Metric::kTokens, 600);
  const RunPair pair = compare_pair(a, b, {.metric = Metric::kTokens}, 0.05);
  EXPECT_EQ(pair.comparison.verdict, Verdict::kUnsure);
  EXPECT_TRUE(has(pair.gate->reason(), "send more requests"));
}

TEST(LoadVerdict, AClosedLoopIsJudgedByThroughputAndLatency) {
  const auto a = load_of(std::vector(50, 1.0), 0);
  auto b = load_of(std::vector(50, 1.5), 0);
  // Its users mostly think, so its throughput is the same.
  EXPECT_EQ(compare_pair(a, b, {}).comparison.verdict, Verdict::kSlower);
  b.set(Metric::kTokens, 600);
  EXPECT_EQ(compare_pair(a, b, {}).comparison.verdict, Verdict::kUnsure);
}

}  // namespace
}  // namespace laptime::test
