#include "laptime/compare/doubts.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/model/bench/rows.h"

namespace laptime {
namespace {

std::string seconds_text(double seconds) {
  return format_time(to_nanos(seconds * 1e9));
}

// Figures that are printed with few digits, or over slightly different spans, disagree by this
// much.
constexpr double kRoundingSlack = 1.001;
constexpr double kMeanOverTailSlack = 1.01;
constexpr double kRateSlack = 0.02;
// The first token of each reply has no TPOT, so a few more tokens come than that allows for.
constexpr double kTokenRateSlack = 1.2;
constexpr double kConcurrencySlack = 1.1;
// TPOT is a mean over requests and the gap one over tokens. Only stalls put them this far apart.
constexpr double kMaxTpotOverGap = 2;
// Text does not always split again into the tokens that it was made of.
constexpr double kMinTextShare = 0.9;
// In a run of fewer requests than this, the wait for the last reply alone lowers the rate.
constexpr double kMinRequestsForRate = 10;

class DoubtFinder {
 public:
  explicit DoubtFinder(const Run& run) : run_(run) {}

  std::vector<Difference> all() && {
    check_stages();
    check_order();
    check_rates();
    check_failed_requests();
    check_saturation();
    check_tokens();
    if (run_.bench_row != nullptr && run_.bench_row->shares_device) {
      doubts_.push_back({"shared_device", Severity::kBlocking,
                         "has ranks that shared a device, and so gets no ratio"});
    }
    const std::optional<double> needed = devices_of_layout(run_.facts);
    const std::optional<double> devices = run_.number("devices");
    if (needed && devices && *needed > *devices) {
      contradict(fmt::format("has a layout for {} devices, but says {}", *needed, *devices));
    }
    return std::move(doubts_);
  }

 private:
  void contradict(std::string message) {
    doubts_.push_back({"contradiction", Severity::kWarning, std::move(message)});
  }

  void check_stages() {
    if (!run_.value(Metric::kTime)) return;
    const Figure& total = run_.figures.at(Metric::kTime);
    double sum = 0;
    double slack = total.rounding + total.value * (kRoundingSlack - 1);
    for (const NamedFigure& stage : run_.stages) {
      sum += stage.figure.value;
      slack += stage.figure.rounding;
    }
    if (sum <= total.value + slack) return;
    contradict(
        fmt::format("has stages that add up to more than its total: {:.5g} s against {:.5g} s", sum,
                    total.value));
  }

  void check_order() {
    using enum Metric;
    constexpr auto kRising = std::to_array<std::tuple<Metric, Metric, const char*>>(
        {{kMedianTime, kP99Time, "a median time above its P99"},
         {kP95Time, kP99Time, "a P95 above its P99"},
         {kMedianTtft, kP99Ttft, "a median TTFT above its P99"},
         {kMedianTpot, kP99Tpot, "a median TPOT above its P99"},
         {kTtft, kTime, "a TTFT longer than its whole request"},
         {kTokens, kTotalTokens, "more output tokens than tokens"}});
    for (const auto& [low, high, what] : kRising) {
      const std::optional<double> upper = run_.value(high);
      if (upper && run_.value(low) > *upper * kRoundingSlack) {
        contradict(std::string("has ") + what);
      }
    }
    const std::optional<double> mean = run_.value(kTime);
    const std::optional<double> tail = run_.value(kP99Time);
    if (tail && mean && *mean > *tail * kMeanOverTailSlack) {
      contradict(fmt::format(
          "has a mean of {} above its P99 of {}, which only a few extreme requests could give",
          seconds_text(*mean), seconds_text(*tail)));
    }
    const std::optional<double> gap = run_.value(kItl);
    const std::optional<double> tpot = run_.value(kTpot);
    if (gap && tpot && *tpot > kMaxTpotOverGap * *gap) {
      contradict(
          fmt::format("has a mean TPOT of {} but a mean gap between tokens of {}, so some short "
                      "replies stalled",
                      seconds_text(*tpot), seconds_text(*gap)));
    }
  }

  void check_rates() {
    const std::optional<double> rate = run_.value(Metric::kItems);
    const std::optional<double> limit = run_.number("concurrency");
    const std::optional<double> tpot = run_.value(Metric::kTpot);
    if (limit && tpot && run_.value(Metric::kTokens) > kTokenRateSlack * *limit / *tpot) {
      contradict(
          fmt::format("states more tokens a second than {} at a time can get at its TPOT", *limit));
    }
    if (!rate) return;
    if (run_.completed && run_.duration && *run_.duration > 0 && run_.runs == 1) {
      const double counted = *run_.completed / *run_.duration;
      if (std::abs(counted / *rate - 1) > kRateSlack) {
        contradict(fmt::format("states {} requests/s, but its requests over its duration are {}",
                               format_number(*rate), format_number(counted)));
      }
    }
    // A request that waits for a slot is not yet in flight.
    const auto& times = run_.from_sending.empty() ? run_.figures : run_.from_sending;
    if (!times.contains(Metric::kTime)) return;
    if (const double in_flight = *rate * times.at(Metric::kTime).value;
        limit && in_flight > kConcurrencySlack * *limit) {
      contradict(fmt::format(
          "has a throughput and a latency that need {} requests at a time, but a concurrency of {}",
          format_number(in_flight), *limit));
    }
  }

  void check_tokens() {
    if (run_.text_share && *run_.text_share < kMinTextShare) {
      doubts_.push_back({"tokens", Severity::kWarning,
                         fmt::format("has text that holds only {} of the tokens that it counts",
                                     format_percent(*run_.text_share))});
    }
    if (run_.facts.contains("total_tokens") && !run_.facts.contains("output_tokens")) {
      doubts_.push_back({"tokens", Severity::kWarning,
                         "counts input and output tokens together, and does not say how many are "
                         "each, though output costs far more"});
    }
  }

  void check_failed_requests() {
    const double failed = run_.failed.value_or(0);
    if (failed <= 0 || !run_.passed()) return;
    std::string message = "had " + count_of(failed, "failed request");
    if (run_.completed) {
      const double all = failed + *run_.completed;
      message += fmt::format(" of {} ({})", all, format_percent(failed / all));
    }
    message += ", which are in no latency";
    if (!run_.valid()) message += "; with over 5% it is no valid run, and cannot win";
    doubts_.push_back({"failed_requests", Severity::kWarning, std::move(message)});
  }

  void check_saturation() {
    const std::optional<double> offered = run_.number("request_rate");
    const std::optional<double> served = run_.value(Metric::kItems);
    const bool said = std::ranges::count(run_.doubts, "falling-behind", &Difference::field) > 0;
    if (!offered || !served || *served >= kMinServedShare * *offered || run_.failed > 0 || said ||
        run_.completed.value_or(kMinRequestsForRate) < kMinRequestsForRate) {
      return;
    }
    const char* outcome = run_.number("concurrency")
                              ? "and its limit on concurrency may have held the rest back"
                              : "so its latencies may include a growing queue";
    doubts_.push_back({"saturated", Severity::kInfo,
                       fmt::format("served {} of the {} requests/s offered, {}",
                                   format_number(*served), *offered, outcome)});
  }

  const Run& run_;
  std::vector<Difference> doubts_;
};

}  // namespace

std::vector<Difference> doubts_about(const Run& run) {
  return DoubtFinder(run).all();
}

}  // namespace laptime
