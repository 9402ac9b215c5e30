// Verdicts and gates on two loads, whose requests come from a simulated queue.
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

#include <random>

#include "laptime/base/correlated.h"
#include "laptime/compare/pair.h"
#include "laptime/model/served_load.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

/// A server that reads one prompt at a time, and is busy for half of the time. Prompts take from 50
/// to 150 ms, and that varies by 3% from run to run.
struct SimulatedQueue {
  std::size_t requests = 0;
  unsigned traffic_seed = 0;
  unsigned noise_seed = 0;
  double slowdown = 1;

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
      times.push_back(backlog * slowdown);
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

RunPair gate_on_p99(const SimulatedQueue& a, const SimulatedQueue& b) {
  return compare_pair(load_of(a.ttfts()), load_of(b.ttfts()), {.metric = Metric::kP99Ttft}, 0.05);
}

/// Returns how many of 100 pairs pass.
int passes(std::size_t requests, bool has_same_traffic, double slowdown) {
  int count = 0;
  for (unsigned pair = 0; pair < 100; ++pair) {
    const SimulatedQueue b{requests, has_same_traffic ? pair : pair + 1000, pair + 1000, slowdown};
    if (gate_on_p99({requests, pair, pair}, b).gate->passed()) ++count;
  }
  printf("n=%zu same=%d slow=%g: %d\n", requests, has_same_traffic, slowdown, count);
  return count;
}

TEST(LoadVerdict, Explore) {
  for (std::size_t n : {500, 1000, 2000, 5000})
    for (double s : {1.0, 1.1, 1.2}) passes(n, true, s);
  for (std::size_t n : {500, 2000, 20000, 50000, 100000})
    for (double s : {1.0, 1.1, 1.2}) passes(n, false, s);
  const Distribution truth(SimulatedQueue{2000000, 9999, 9999}.ttfts());
  for (std::size_t n : {500, 2000, 10000})
    for (double p : {50, 95, 99}) {
      int in = 0, open = 0;
      for (unsigned s = 0; s < 300; ++s) {
        auto [lo, hi] = OrderedSamples(SimulatedQueue{n, s, s}.ttfts()).interval(p);
        in += (lo <= truth.percentile(p)) && (!hi || hi >= truth.percentile(p));
        open += !hi;
      }
      printf("cover n=%zu p=%g %.3f open %.2f\n", n, p, in / 300.0, open / 300.0);
    }
}

}  // namespace
}  // namespace laptime::test
