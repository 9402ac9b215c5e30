#include "laptime/compare/result_gate.h"

#include <fmt/format.h>

#include <cmath>

#include "laptime/analysis/verdict/noise.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/advantages.h"
#include "laptime/compare/counterparts.h"

namespace laptime {
namespace {

// So many standard errors are about a 95% interval.
constexpr double kNoiseMargin = 2;
// A load of fewer requests than this share of A's builds much less of a queue.
constexpr double kMinShareOfRequests = 0.5;

struct GatedMetric {
  Metric metric;
  const char* name;
  double min_change;  ///< In seconds. A server's client cannot measure less.
  /// A part of the latency moves with the order of arrivals, so it must be beyond its noise too.
  bool is_part;
};

constexpr auto kGatedMetrics = std::to_array<GatedMetric>({
    {Metric::kTime, "mean latency", 1e-3, false},
    {Metric::kTtft, "mean TTFT", 2e-3, true},
    {Metric::kTpot, "mean TPOT", 0.2e-3, true},
    {Metric::kTokens, "output throughput", 0, false},
    {Metric::kItems, "request throughput", 0, false},
    {Metric::kGoodput, "goodput", 0, false},
});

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
  const double noise = std::hypot(error_of_mean(a, gated.metric), error_of_mean(b, gated.metric));
  // Welch's interval is wide for a few repeats, and would excuse more on less evidence.
  if (gated.is_part && *in_b - *in_a < kNoiseMargin * noise) {
    gate.caveats.push_back(
        fmt::format("its {}{} went {}, within the noise", gated.name, place, change));
  } else {
    gate.failures.push_back(fmt::format("B's {}{} is worse by more than {}: {}", gated.name, place,
                                        gate.allowed(), change));
  }
}

void check_latency_noise(const Run& a, const Run& b, const std::string& place,
                         const VerdictOptions& options, Gate& gate) {
  if (!a.serves || !a.value(Metric::kTime) || !b.value(Metric::kTime)) return;
  const Figure& in_a = a.figures.at(Metric::kTime);
  const Figure& in_b = b.figures.at(Metric::kTime);
  const double noise = std::hypot(in_a.error.value_or(0), in_b.error.value_or(0));
  if (noise <= gate.max_noise(options) * in_a.value) return;
  // The verdict's own interval needs repeats on both sides.
  const double margin = margin_of_change(in_a, in_b).value_or(kNoiseMargin * noise);
  if (in_b.value + margin <= in_a.value * (1 + gate.limit)) return;
  gate.failures.push_back(fmt::format(
      "the noise, at {} of the mean latency{}, could hide more than {}; run more repeats",
      format_percent(noise / in_a.value), place, gate.allowed()));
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
                  const VerdictOptions& options, Gate& gate) {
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
  const std::size_t failures = gate.failures.size();
  for (const GatedMetric& gated : kGatedMetrics) {
    // The others mostly follow from the first that is worse.
    if (gate.failures.size() == failures) check_metric(gated, a, b, place, gate);
  }
  if (gate.failures.size() == failures) check_latency_noise(a, b, place, options, gate);
  check_request_count(a, b, place, gate);
}

std::string why_no_counterpart(const Run& a, const Run& b) {
  if (const auto demand = other_demand(a, b)) return "B had another load: only A has " + *demand;
  return "B had another load: only B has " + other_demand(b, a).value_or("some of its fields");
}

}  // namespace

void check_results(const std::vector<Run>& a, const std::vector<Run>& b,
                   const VerdictOptions& options, Gate& gate) {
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
