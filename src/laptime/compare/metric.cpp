#include "laptime/compare/metric.h"

#include "laptime/compare/doubts.h"
#include "laptime/compare/groups.h"
#include "laptime/compare/load_verdict.h"

namespace laptime {
namespace {

constexpr std::array kPreferredMetrics{
    Metric::kTokens,  Metric::kTotalTokens, Metric::kDeviceTokens, Metric::kItems,
    Metric::kTime,    Metric::kMedianTime,  Metric::kTflops,       Metric::kBandwidth,
    Metric::kTpot,    Metric::kMedianTpot,  Metric::kTtft,         Metric::kMedianTtft,
    Metric::kP95Time, Metric::kP99Time,     Metric::kItl,          Metric::kP99Tpot,
    Metric::kP99Ttft};

/// Servers that keep up with one rate of arrivals all have that throughput, however slow they are.
/// Only their latency tells them apart.
bool keep_up_with_one_rate(const std::vector<const Run*>& runs, double threshold) {
  if (runs.size() < 2 || !all_have(runs, Metric::kTime) || !all_have(runs, Metric::kTokens)) {
    return false;
  }
  const std::optional<double> offered = runs.front()->number("request_rate");
  std::vector<double> throughputs;
  for (const Run* run : runs) {
    if (!run->serves || run->replicas != 1 || !offered || run->number("request_rate") != offered) {
      return false;
    }
    if (run->value(Metric::kItems) < kMinServedShare * *offered) return false;
    throughputs.push_back(run->figures.at(Metric::kTokens).value);
  }
  const auto [lowest, highest] = std::ranges::minmax(throughputs);
  return highest < lowest * (1 + threshold);
}

bool differ_by(const std::vector<const Run*>& runs, Metric metric, double threshold) {
  if (!all_have(runs, metric)) return false;
  const auto [lowest, highest] =
      std::ranges::minmax(runs, {}, [&](const Run* run) { return run->value(metric); });
  const double least = lowest->figures.at(metric).value;
  return least > 0 && highest->figures.at(metric).value >= least * (1 + threshold);
}

/// An open loop is judged by its latency, and a closed one by its throughput. Where that is level,
/// the other figure decides: an SLO is missed in the tail, and users who think hide a slow server.
std::optional<Metric> metric_of_like_loads(const std::vector<const Run*>& runs, double threshold) {
  if (runs.size() < 2 || !all_have(runs, Metric::kTime)) return std::nullopt;
  const Run& first = *runs.front();
  for (const Run* run : runs) {
    if (!run->load || run->replicas != 1 || !have_same_load(*run, first) ||
        differ_in("slo", *run, first)) {
      return std::nullopt;
    }
  }
  const bool differ_in_latency = differ_by(runs, Metric::kTime, threshold);
  if (std::ranges::all_of(runs, [&](const Run* run) { return are_open_loops(*run, first); })) {
    const bool by_goodput = !differ_in_latency && differ_by(runs, Metric::kGoodput, threshold);
    return by_goodput ? Metric::kGoodput : Metric::kTime;
  }
  if (differ_in_latency && !differ_by(runs, first.headline.value_or(Metric::kItems), threshold)) {
    return Metric::kTime;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Metric> choose_metric(const Run& baseline, const std::vector<const Run*>& runs,
                                    const CompareOptions& options) {
  if (options.metric) return options.metric;
  if (const auto metric = metric_of_like_loads(runs, options.verdict.threshold)) return metric;
  if (keep_up_with_one_rate(runs, options.verdict.threshold)) return Metric::kTime;
  std::vector<Metric> order(kPreferredMetrics.begin(), kPreferredMetrics.end());
  if (baseline.headline && !need_rates(baseline, runs)) {
    order.insert(order.begin(), *baseline.headline);
  }
  for (const Metric metric : order) {
    if (all_have(runs, metric)) return metric;
  }
  for (const Metric metric : order) {
    if (baseline.value(metric)) return metric;
  }
  return std::nullopt;
}

bool need_rates(const Run& baseline, const std::vector<const Run*>& runs) {
  return std::ranges::any_of(runs, [&](const Run* run) {
    return run->replicas != 1 || differ_in("concurrency", *run, baseline) ||
           (run->serves && baseline.serves && run->headline != baseline.headline);
  });
}

std::optional<Figure> items_per_second(const Run& run) {
  if (run.value(Metric::kItems)) return run.figures.at(Metric::kItems);
  if (!run.value(Metric::kTime)) return std::nullopt;
  const std::optional<double> concurrency = run.number("concurrency");
  const bool overlaps_items =
      run.value(Metric::kTpot) || run.value(Metric::kTtft) || run.facts.contains("request_rate");
  if (overlaps_items && !concurrency && run.item != "batch") return std::nullopt;
  double at_once = 1;
  if (concurrency) {
    at_once = *concurrency;
  } else if (run.item == "request") {
    at_once = run.number("batch").value_or(1);
  }
  const Figure& time = run.figures.at(Metric::kTime);
  Figure rate{.value = run.replicas * at_once / time.value, .count = time.count};
  if (time.error) rate.error = rate.value * *time.error / time.value;
  return rate;
}

bool all_have(const std::vector<const Run*>& runs, Metric metric) {
  return std::ranges::all_of(runs, [&](const Run* run) { return run->value(metric).has_value(); });
}

}  // namespace laptime
