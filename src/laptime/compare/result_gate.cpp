#include "laptime/compare/result_gate.h"

#include <fmt/format.h>

#include <cmath>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/advantages.h"
#include "laptime/compare/counterparts.h"
#include "laptime/compare/load_verdict.h"

namespace laptime {
namespace {

// So many standard errors are about a 95% interval.
constexpr double kNoiseMargin = 2;
// A load of fewer requests than this share of A's builds much less of a queue.
constexpr double kMinShareOfRequests = 0.5;

struct GatedMetric {
  Metric metric;
  std::string_view name;
  double min_change;  ///< In seconds. A server's client cannot measure less.
  /// A part of the latency moves with the order of arrivals, so it must be beyond its noise too.
  bool is_part;
};

constexpr double kMinLatencyChange = 1e-3;
constexpr double kMinTpotChange = 0.2e-3;

/// These are gated unless --metric names one.
constexpr auto kGatedMetrics = std::to_array<GatedMetric>({
    {Metric::kTime, "mean latency", kMinLatencyChange, false},
    {Metric::kTtft, "mean TTFT", 2 * kMinLatencyChange, true},
    {Metric::kTpot, "mean TPOT", kMinTpotChange, true},
    {Metric::kTokens, "output throughput", 0, false},
    {Metric::kItems, "request throughput", 0, false},
    {Metric::kGoodput, "goodput", 0, false},
});

GatedMetric chosen_metric(Metric metric) {
  const bool is_of_token = metric >= Metric::kTpot && metric <= Metric::kItl;
  return {metric, name_of(metric), is_of_token ? kMinTpotChange : kMinLatencyChange, false};
}

double failed_share(const Run& result) {
  const double failed = result.failed.value_or(0);
  return failed == 0 ? 0 : failed / (failed + result.completed.value_or(0));
}

/// Between repeats if there are any, and else between requests.
double error_of_mean(const Run& result, Metric metric) {
  if (const std::optional<double> error = result.figures.at(metric).error) return *error;
  const double completed = result.completed.value_or(0);
  if (!result.deviations.contains(metric) || completed <= 0) return 0;
  return result.deviations.at(metric) / std::sqrt(completed);
}

/// Returns the standard error of the change. Two loads' single requests give it best.
double error_of_change(const Run& a, const Run& b, Metric metric) {
  if (const std::optional<RatioNoise> noise = noise_between(a, b, metric); noise && a.load) {
    return noise->error * a.figures.at(metric).value;
  }
  return std::hypot(error_of_mean(a, metric), error_of_mean(b, metric));
}

void check_metric(const GatedMetric& gated, const Run& a, const Run& b, const std::string& place,
                  Gate& gate) {
  const std::optional<double> in_a = a.value(gated.metric);
  const std::optional<double> in_b = b.value(gated.metric);
  if (!in_a || *in_a <= 0) return;
  if (!in_b) {
    gate.failures.push_back(fmt::format("B has no {}{}", gated.name, place));
    return;
  }
  const bool by_time = is_time(gated.metric);
  const double ratio = by_time ? *in_b / *in_a : *in_a / *in_b;
  if (ratio <= 1 + gate.limit || (by_time && a.serves && *in_b - *in_a < gated.min_change)) return;
  const auto shown = [&](double value) {
    return by_time ? format_time(to_nanos(value * 1e9)) : format_number(value) + "/s";
  };
  const std::string change = shown(*in_a) + " -> " + shown(*in_b);

  // Welch's interval is wide for a few repeats, and would excuse more on less evidence.
  if (gated.is_part && *in_b - *in_a < kNoiseMargin * error_of_change(a, b, gated.metric)) {
    gate.caveats.push_back(
        fmt::format("its {}{} went {}, within the noise", gated.name, place, change));
  } else {
    gate.failures.push_back(fmt::format("B's {}{} is worse by more than {}: {}", gated.name, place,
                                        gate.allowed(), change));
  }
}

/// Two figures that are within the limit may be so by chance.
void check_noise(const GatedMetric& gated, const Run& a, const Run& b, const std::string& place,
                 const VerdictOptions& options, Gate& gate) {
  if (!a.serves || !(a.value(gated.metric) > 0 && b.value(gated.metric) > 0)) return;
  const Figure& in_a = a.figures.at(gated.metric);
  const Figure& in_b = b.figures.at(gated.metric);
  // With repeats on one side alone, there is an error but no interval.
  const double of_one_side =
      std::hypot(in_a.error.value_or(0), in_b.error.value_or(0)) / in_a.value;
  const RatioNoise noise = noise_between(a, b, gated.metric)
                               .value_or(RatioNoise{of_one_side, kNoiseMargin * of_one_side});
  const bool by_time = is_time(gated.metric);
  const double ratio = by_time ? in_b.value / in_a.value : in_a.value / in_b.value;
  const double worst = ratio * std::exp(noise.margin) - 1;
  if (worst <= gate.limit || (by_time && worst * in_a.value < gated.min_change)) return;
  if (noise.error > gate.max_noise(options)) {
    gate.failures.push_back(
        fmt::format("the noise, at {} of the {}{}, could hide more than {}; {}",
                    format_percent(noise.error), gated.name, place, gate.allowed(),
                    of_one_side > 0 ? "run more repeats" : "send more requests"));
  } else if (of_one_side == 0) {
    gate.caveats.push_back(fmt::format("within the noise, its {}{} may be up to {} worse",
                                       gated.name, place, format_percent(worst)));
  }
}

void check_usual_metrics(const Run& a, const Run& b, const std::string& place,
                         const VerdictOptions& options, Gate& gate) {
  const std::size_t failures = gate.failures.size();
  for (const GatedMetric& gated : kGatedMetrics) {
    const bool is_throughput = gated.metric == Metric::kTokens || gated.metric == Metric::kItems;
    if (is_throughput && are_open_loops(a, b)) continue;
    // The others mostly follow from the first that is worse.
    if (gate.failures.size() == failures) check_metric(gated, a, b, place, gate);
  }
  if (gate.failures.size() == failures) check_noise(kGatedMetrics[0], a, b, place, options, gate);
}

void check_chosen_metric(Metric metric, const Run& a, const Run& b, const std::string& place,
                         const VerdictOptions& options, Gate& gate) {
  const GatedMetric gated = chosen_metric(metric);
  const std::size_t failures = gate.failures.size();
  if (!a.value(metric)) {
    gate.failures.push_back(fmt::format("A has no {}{}", gated.name, place));
  } else if (const std::optional<std::string> sentence = too_few_requests(a, b, metric)) {
    gate.failures.push_back(place.empty() ? *sentence : place.substr(1) + ", " + *sentence);
  } else {
    check_metric(gated, a, b, place, gate);
  }
  if (gate.failures.size() == failures) check_noise(gated, a, b, place, options, gate);
  Gate usual{gate.limit};
  for (const GatedMetric& other : kGatedMetrics) {
    if (usual.passed()) check_metric(other, a, b, place, usual);
  }
  std::ranges::move(usual.failures, std::back_inserter(gate.caveats));
}

/// A queue takes time to build, so a much shorter load is an easier one.
void check_request_count(const Run& a, const Run& b, const std::string& place, Gate& gate) {
  if (!a.serves || !a.completed || !b.completed) return;
  const auto sent = [](const Run& side) {
    return std::round((side.completed.value_or(0) + side.failed.value_or(0)) /
                      static_cast<double>(side.runs));
  };
  // Where failures are not counted, the requests that are missing may be just those.
  const double min_share = b.failed ? kMinShareOfRequests : 1 - kMaxFailedShare;
  if (sent(b) >= min_share * sent(a)) return;
  gate.failures.push_back(fmt::format("B has only {}{}, where A has {}",
                                      count_of(sent(b), "request"), place, format_number(sent(a))));
}

void check_result(const Run& a, const Run& b, const std::string& place,
                  const CompareOptions& options, Gate& gate) {
  if (!b.passed()) {
    gate.failures.push_back(fmt::format("B's result{} is {}", place, name_of(b.status)));
    return;
  }
  if (const double failed = b.failed.value_or(0); failed > 0) {
    const std::string text = fmt::format("{} of B's {} requests{} failed, and are in no latency",
                                         failed, failed + b.completed.value_or(0), place);
    if (failed_share(b) > failed_share(a)) {
      gate.failures.push_back(text);
    } else {
      gate.caveats.push_back(text);
    }
  }
  check_doubts(a, b, place, gate);
  if (options.metric && a.serves) {
    check_chosen_metric(*options.metric, a, b, place, options.verdict, gate);
  } else {
    check_usual_metrics(a, b, place, options.verdict, gate);
  }
  check_request_count(a, b, place, gate);
}

std::string why_no_counterpart(const Run& a, const Run& b) {
  if (const auto demand = other_demand(a, b)) return "B had another load: only A has " + *demand;
  return "B had another load: only B has " + other_demand(b, a).value_or("some of its fields");
}

}  // namespace

void check_results(const std::vector<Run>& a, const std::vector<Run>& b,
                   const CompareOptions& options, Gate& gate) {
  for (const Counterparts& pair : find_counterparts(a, b)) {
    if (pair.b != nullptr) {
      check_result(*pair.a, *pair.b, pair.place, options, gate);
    } else if (a.size() == 1 && b.size() == 1) {
      gate.failures.push_back(why_no_counterpart(a[0], b[0]));
    } else {
      gate.failures.push_back("B has no result like A's" + pair.place);
    }
  }
}

}  // namespace laptime
