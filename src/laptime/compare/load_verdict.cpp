#include "laptime/compare/load_verdict.h"

#include <fmt/format.h>

#include <cmath>

#include "laptime/base/units.h"
#include "laptime/compare/groups.h"
#include "laptime/model/served_load.h"

namespace laptime {
namespace {

// Two percentiles whose standard error is over this many thresholds are alike only by chance.
constexpr double kMaxErrorOfSame = 2;

/// A metric as a statistic of single requests.
struct RequestStatistic {
  Metric metric;
  std::vector<double> ServedLoad::*samples;
  std::optional<double> percent;  ///< Nothing for the mean.
};

constexpr auto kRequestStatistics = std::to_array<RequestStatistic>({
    {Metric::kTime, &ServedLoad::latencies, {}},
    {Metric::kMedianTime, &ServedLoad::latencies, 50},
    {Metric::kP95Time, &ServedLoad::latencies, 95},
    {Metric::kP99Time, &ServedLoad::latencies, 99},
    {Metric::kTtft, &ServedLoad::ttfts, {}},
    {Metric::kMedianTtft, &ServedLoad::ttfts, 50},
    {Metric::kP99Ttft, &ServedLoad::ttfts, 99},
    {Metric::kTpot, &ServedLoad::tpots, {}},
    {Metric::kMedianTpot, &ServedLoad::tpots, 50},
    {Metric::kP99Tpot, &ServedLoad::tpots, 99},
    {Metric::kItl, &ServedLoad::tpots, {}},
});

const RequestStatistic* statistic_of(Metric metric) {
  const auto* found = std::ranges::find(kRequestStatistics, metric, &RequestStatistic::metric);
  return found == kRequestStatistics.end() ? nullptr : found;
}

/// In a closed loop, throughput goes as the inverse of a user's latency and think time together.
std::optional<RatioNoise> noise_of_throughput(const Run& a, const Run& b) {
  if (a.number("request_rate") || b.number("request_rate")) return std::nullopt;
  const std::optional<RatioNoise> noise = noise_of_ratio(a.load->latencies, b.load->latencies, {});
  const std::optional<double> latency = a.value(Metric::kTime);
  if (!noise || !latency) return std::nullopt;
  const double weight = *latency / (*latency + a.number("think_time_ms").value_or(0) / 1e3);
  return RatioNoise{weight * noise->error, weight * noise->margin};
}

/// Of a mean over several levels of load, returns those of the smallest.
std::optional<double> fewest_requests(const Run& run) {
  if (run.basis != Basis::kLatency) return run.serves ? run.completed : std::nullopt;
  return std::ranges::min(run.recorded_results->means, {}, &Run::completed).completed;
}

/// Returns how many times worse B's figure is. It is infinite if B has a goodput of 0.
std::optional<double> worsening(const Run& a, const Run& b, Metric metric) {
  const std::optional<double> in_a = a.value(metric);
  const std::optional<double> in_b = b.value(metric);
  if (!in_a || !in_b || (*in_a == 0 && *in_b == 0)) return std::nullopt;
  return is_time(metric) ? *in_b / *in_a : *in_a / *in_b;
}

Verdict judge_ratio(double ratio, std::optional<RatioNoise> noise, double threshold) {
  TimeChange change{.size = std::log(ratio), .threshold = std::log1p(threshold)};
  if (noise) change.margin = noise->margin;
  return decide(change);
}

void weigh_noise(const Run& a, const Run& b, double threshold, Comparison& comparison) {
  const std::optional<RatioNoise> noise = noise_between(a, b, comparison.metric);
  if (!noise || comparison.interval) return;
  const double ratio = comparison.ratio.value();
  comparison.interval = {ratio / std::exp(noise->margin), ratio * std::exp(noise->margin)};
  const RequestStatistic* statistic = statistic_of(comparison.metric);
  const bool may_agree_by_chance = comparison.verdict == Verdict::kSame && statistic != nullptr &&
                                   statistic->percent && noise->error > kMaxErrorOfSame * threshold;
  if (may_agree_by_chance || judge_ratio(ratio, noise, threshold) == Verdict::kUnsure) {
    comparison.verdict = Verdict::kUnsure;
    comparison.is_noisy = true;
  }
}

/// A closed loop is judged by throughput and latency, and an open one by latency and goodput. Where
/// the other of the two changed, and not as the verdict says, that is unsure.
void weigh_other_figure(const Run& a, const Run& b, double threshold, Comparison& comparison) {
  Metric other = Metric::kTime;
  if (comparison.metric == Metric::kTime) {
    other = are_open_loops(a, b) ? Metric::kGoodput : Metric::kTokens;
  }
  const std::optional<double> ratio = worsening(a, b, other);
  if (!ratio || differ_in("slo", a, b)) return;
  const Verdict verdict = judge_ratio(*ratio, noise_between(a, b, other), threshold);
  if (!is_change(verdict) || verdict == comparison.verdict) return;
  const char* name = other == Metric::kTime ? "latency" : "throughput";
  if (other == Metric::kGoodput) name = "goodput";
  comparison.doubts.push_back(
      {"figures", Severity::kWarning,
       fmt::format("by its {}, {} is {} than {}", name, b.name, name_of(verdict), a.name)});
  comparison.verdict = Verdict::kUnsure;
}

}  // namespace

bool are_open_loops(const Run& a, const Run& b) {
  const std::optional<double> rate = a.number("request_rate");
  return a.load && b.load && rate && b.number("request_rate") == rate;
}

std::optional<RatioNoise> noise_between(const Run& a, const Run& b, Metric metric) {
  if (!(a.value(metric) > 0 && b.value(metric) > 0)) return std::nullopt;
  const Figure& in_a = a.figures.at(metric);
  const Figure& in_b = b.figures.at(metric);
  if (in_a.error && in_b.error) {
    const double of_a = *in_a.error / in_a.value;
    const double of_b = *in_b.error / in_b.value;
    return RatioNoise{std::hypot(of_a, of_b), welch_margin(of_a, in_a.count, of_b, in_b.count)};
  }
  if (!a.load || !b.load) return std::nullopt;
  if (is_rate(metric)) return noise_of_throughput(a, b);
  const RequestStatistic* statistic = statistic_of(metric);
  if (statistic == nullptr) return std::nullopt;
  return noise_of_ratio(*a.load.*statistic->samples, *b.load.*statistic->samples,
                        statistic->percent);
}

std::optional<std::string> too_few_requests(const Run& a, const Run& b, Metric metric) {
  const RequestStatistic* statistic = statistic_of(metric);
  if (statistic == nullptr || !statistic->percent) return std::nullopt;
  const std::size_t needed = min_samples_for(*statistic->percent);
  const std::optional<double> in_a = fewest_requests(a);
  const std::optional<double> in_b = fewest_requests(b);
  for (const std::optional<double> count : {in_b, in_a}) {
    if (!count || *count >= static_cast<double>(needed)) continue;
    return fmt::format("a P{:g} from {} is unsure; it takes at least {}", *statistic->percent,
                       count_of(*count, "request"), needed);
  }
  return std::nullopt;
}

void weigh_requests(const Run& a, const Run& b, const CompareOptions& options,
                    Comparison& comparison) {
  if (const std::optional<std::string> sentence = too_few_requests(a, b, comparison.metric)) {
    comparison.doubts.push_back({"requests", Severity::kWarning, *sentence});
    comparison.verdict = Verdict::kUnsure;
    return;
  }
  if (!a.load || !b.load) return;
  weigh_noise(a, b, options.verdict.threshold, comparison);
  const bool is_like_load = have_same_load(a, b) && a.replicas == 1 && b.replicas == 1;
  if (!options.metric && is_like_load) {
    weigh_other_figure(a, b, options.verdict.threshold, comparison);
  }
}

}  // namespace laptime
