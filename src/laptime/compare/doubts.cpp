// What is wrong with one result, whatever it is compared with.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/compare/ranking.h"

namespace laptime {
namespace {

std::string seconds_text(double seconds) {
  return format_time(to_nanos(seconds * 1e9));
}

class Doubter {
 public:
  explicit Doubter(const Run& result) : result_(result) {}

  std::vector<Difference> all() && {
    check_stages();
    check_order();
    check_rates();
    check_requests();
    check_tokens();
    const std::optional<double> needed = devices_of_layout(result_.facts);
    const std::optional<double> devices = result_.number("devices");
    if (needed > devices && devices) {
      contradict(fmt::format("has a layout for {} devices, but says {}", *needed, *devices));
    }
    return std::move(doubts_);
  }

 private:
  void contradict(std::string message) {
    doubts_.push_back({"contradiction", Severity::kWarning, std::move(message)});
  }

  void check_stages() {
    if (!result_.value(Metric::kTime)) return;
    const Figure& total = result_.figures.at(Metric::kTime);
    double sum = 0;
    double slack = total.rounding + total.value * 1e-3;
    for (const NamedFigure& stage : result_.stages) {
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
      if (result_.value(high) && result_.value(low) > *result_.value(high) * 1.001) {
        contradict(std::string("has ") + what);
      }
    }
    const std::optional<double> mean = result_.value(kTime);
    const std::optional<double> tail = result_.value(kP99Time);
    if (tail && mean > *tail * 1.01) {
      contradict(fmt::format(
          "has a mean of {} above its P99 of {}, which only a few extreme requests could give",
          seconds_text(*mean), seconds_text(*tail)));
    }
    const std::optional<double> gap = result_.value(kItl);
    if (gap && result_.value(kTpot) > 2 * *gap) {
      contradict(
          fmt::format("has a mean TPOT of {} but a mean gap between tokens of {}, so some short "
                      "replies stalled",
                      seconds_text(*result_.value(kTpot)), seconds_text(*gap)));
    }
  }

  void check_rates() {
    const std::optional<double> rate = result_.value(Metric::kItems);
    const std::optional<double> limit = result_.number("concurrency");
    const std::optional<double> tpot = result_.value(Metric::kTpot);
    if (limit && tpot && result_.value(Metric::kTokens) > 1.2 * *limit / *tpot) {
      contradict(
          fmt::format("states more tokens a second than {} at a time can get at its TPOT", *limit));
    }
    if (!rate) return;
    if (result_.completed && result_.duration > 0 && result_.runs == 1 &&
        std::abs(*result_.completed / *result_.duration / *rate - 1) > 0.02) {
      contradict(fmt::format("states {} requests/s, but its requests over its duration are {}",
                             format_number(*rate),
                             format_number(*result_.completed / *result_.duration)));
    }
    // A request that waits for a slot is not yet in flight.
    const auto& times = result_.from_sending.empty() ? result_.figures : result_.from_sending;
    if (!times.contains(Metric::kTime)) return;
    if (const double in_flight = *rate * times.at(Metric::kTime).value;
        limit && in_flight > 1.1 * *limit) {
      contradict(fmt::format(
          "has a throughput and a latency that need {} requests at a time, but a concurrency of {}",
          format_number(in_flight), *limit));
    }
  }

  void check_tokens() {
    // Text does not always split again into the tokens that it was made of.
    constexpr double kLeastTextShare = 0.9;
    if (result_.text_share && *result_.text_share < kLeastTextShare) {
      doubts_.push_back({"tokens", Severity::kWarning,
                         fmt::format("has text that holds only {} of the tokens that it counts",
                                     format_percent(*result_.text_share))});
    }
    if (result_.facts.contains("total_tokens") && !result_.facts.contains("output_tokens")) {
      doubts_.push_back({"tokens", Severity::kWarning,
                         "counts input and output tokens together, and does not say how many are "
                         "each, though output costs far more"});
    }
  }

  void check_requests() {
    if (result_.failed > 0 && result_.passed()) {
      const double all = *result_.failed + result_.completed.value_or(0);
      const std::string of_all =
          result_.completed ? fmt::format(" of {} ({})", all, format_percent(*result_.failed / all))
                            : "";
      doubts_.push_back(
          {"failed_requests", Severity::kWarning,
           fmt::format(
               "had {}{}, which are in no latency{}", count_of(*result_.failed, "failed request"),
               of_all,
               result_.valid() ? "" : "; with over 5% it is no valid run, and cannot win")});
    }
    const std::optional<double> offered = result_.number("request_rate");
    const std::optional<double> served = result_.value(Metric::kItems);
    const bool said = std::ranges::count(result_.doubts, "falling-behind", &Difference::field) > 0;
    // In a short run, the last reply's wait alone lowers the rate.
    constexpr double kFewestRequests = 10;
    if (!offered || !served || *served >= 0.8 * *offered || result_.failed > 0 || said ||
        result_.completed.value_or(kFewestRequests) < kFewestRequests) {
      return;
    }
    const char* outcome = result_.number("concurrency")
                              ? "and its limit on concurrency may have held the rest back"
                              : "so its latencies may include a growing queue";
    doubts_.push_back({"saturated", Severity::kInfo,
                       fmt::format("served {} of the {} requests/s offered, {}",
                                   format_number(*served), *offered, outcome)});
  }

  const Run& result_;
  std::vector<Difference> doubts_;
};

}  // namespace

std::vector<Difference> doubts_about(const Run& result) {
  return Doubter(result).all();
}

}  // namespace laptime
