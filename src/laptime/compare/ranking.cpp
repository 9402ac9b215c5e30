#include "laptime/compare/ranking.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

std::optional<double> quotient(std::optional<double> a, std::optional<double> b) {
  return a && b > 0 ? std::optional(*a / *b) : std::nullopt;
}

/// A server's time says nothing of its throughput, unless it is known how many it serves at once.
std::optional<Figure> items_per_second(const Run& result) {
  if (result.value(Metric::kItems)) return result.figures.at(Metric::kItems);
  const bool streams = result.value(Metric::kTpot) || result.value(Metric::kTtft) ||
                       result.facts.contains("request_rate");
  if (!result.value(Metric::kTime) ||
      (streams && !result.number("concurrency") && result.item != "batch")) {
    return std::nullopt;
  }
  const Figure& time = result.figures.at(Metric::kTime);
  const double batch = result.item == "request" ? result.number("batch").value_or(1) : 1;
  Figure rate{result.replicas * result.number("concurrency").value_or(batch) / time.value,
              0,
              {},
              time.count};
  if (time.error) rate.error = rate.value * *time.error / time.value;
  return rate;
}

class GroupRanker {
 public:
  GroupRanker(Ranking& ranking, RunGroup& group, const RankingOptions& options)
      : group_(group), options_(options), base_(ranking.entries[group.baseline]) {
    for (const std::size_t i : group.members) {
      if (!ranking.entries[i].result.figures.empty()) members_.push_back(&ranking.entries[i]);
    }
  }

  void rank() {
    group_.unit = group_.item = base_.result.item;
    if (members_.empty()) return;
    choose_metric();
    const bool of_tokens = all_have(Metric::kTokens) || all_have(Metric::kTotalTokens) ||
                           all_have(Metric::kDeviceTokens);
    if (of_tokens) group_.unit = "token";
    // A collective on more ranks is not more work.
    for (Contender* entry :
         base_.result.format == "nccl-tests" ? std::vector<Contender*>{} : members_) {
      normalise(*entry);
    }
    for (Contender* entry : members_) {
      if (members_.size() < 2 || !group_.metric) continue;
      entry->speedup = speedup_of(entry->result, base_.result, *group_.metric, options_.threshold);
      if (entry->result.suspect || base_.result.suspect) continue;
      entry->efficiency = quotient(entry->per_device, base_.per_device);
      if (!of_tokens && group_.item != "request" && !entry->result.value(Metric::kItems)) {
        entry->work = work_ratio(*entry);
      }
      if (entry->efficiency) *entry->efficiency *= entry->work;
    }
    find_front();
  }

 private:
  [[nodiscard]] bool all_have(Metric metric) const {
    return std::ranges::all_of(
        members_, [&](const Contender* entry) { return entry->result.value(metric).has_value(); });
  }

  void choose_metric() {
    using enum Metric;
    const auto any = [&](auto&& holds) {
      return std::ranges::any_of(members_,
                                 [&](const Contender* entry) { return holds(entry->result); });
    };
    // Replicas change throughput alone, and more users at once trade time for it.
    const bool by_rate = any([&](const Run& result) {
      return result.replicas != 1 || differ_in("concurrency", result, base_.result) ||
             (result.serves && base_.result.serves && result.headline != base_.result.headline);
    });
    for (Contender* entry : by_rate ? members_ : std::vector<Contender*>{}) {
      if (const auto rate = items_per_second(entry->result)) entry->result.figures[kItems] = *rate;
    }
    std::vector order{kTokens,  kTotalTokens, kDeviceTokens, kItems,      kTime,   kMedianTime,
                      kTflops,  kBandwidth,   kTpot,         kMedianTpot, kTtft,   kMedianTtft,
                      kP95Time, kP99Time,     kItl,          kP99Tpot,    kP99Ttft};
    if (base_.result.headline && !by_rate) order.insert(order.begin(), *base_.result.headline);
    auto found = std::ranges::find_if(order, [&](Metric metric) { return all_have(metric); });
    if (found == order.end()) {
      found = std::ranges::find_if(
          order, [&](Metric metric) { return base_.result.value(metric).has_value(); });
    }
    if (found != order.end()) group_.metric = *found;
    if (options_.metric) group_.metric = options_.metric;
  }

  [[nodiscard]] double work_ratio(const Contender& entry) const {
    const Run& result = entry.result;
    const std::optional<double> each =
        quotient(result.number("device_batch"), base_.result.number("device_batch"));
    if (each && !result.facts.contains("work") && !result.facts.contains("global_batch")) {
      return *each * quotient(result.number("devices"), base_.result.number("devices")).value_or(1);
    }
    for (const char* name : {"work", "global_batch", "batch"}) {
      if (!result.facts.contains(name) || !base_.result.facts.contains(name)) continue;
      const Fact& own = result.facts.at(name);
      const Fact& other = base_.result.facts.at(name);
      if (is_same(own, other)) return 1;
      return quotient(own.amount ? own.amount : result.number(name),
                      other.amount ? other.amount : base_.result.number(name))
          .value_or(1);
    }
    return 1;
  }

  void normalise(Contender& entry) const {
    const Run& result = entry.result;
    const std::optional<Figure> items = items_per_second(result);
    std::optional<double> rate = items ? std::optional(items->value) : std::nullopt;
    entry.device_seconds = quotient(entry.devices, rate);
    if (group_.unit == "token") {
      rate = result.value(all_have(Metric::kTokens) ? Metric::kTokens : Metric::kTotalTokens);
    }
    entry.per_device = quotient(rate, entry.devices);
    if (!entry.per_device && group_.unit == "token") {
      entry.per_device = result.value(Metric::kDeviceTokens);
    }
    entry.per_dollar = quotient(entry.per_device, quotient(entry.price, 3600));
    entry.per_joule = quotient(rate, result.value(Metric::kPower));
    entry.speed =
        quotient(1, result.value(all_have(Metric::kTpot) ? Metric::kTpot : Metric::kTime));
  }

  /// A result is off the front if another is at least as good for one user and for the bill, and
  /// better for one of them.
  void find_front() {
    group_.priced = std::ranges::all_of(
        members_, [](const Contender* entry) { return entry->per_dollar.has_value(); });
    const auto yield = group_.priced ? &Contender::per_dollar : &Contender::per_device;
    std::vector<Contender*> placed;
    std::ranges::copy_if(members_, std::back_inserter(placed), [&](const Contender* entry) {
      return entry->speed && entry->*yield && entry->result.valid();
    });
    const auto worth = [&](const Contender* entry) { return *(entry->*yield) * entry->work; };
    // Two tools round one run's figures differently.
    constexpr double kRounding = 1e-4;
    const auto exceeds = [](double a, double b) { return a > b * (1 + kRounding); };
    for (Contender* entry : placed.size() > 1 ? placed : std::vector<Contender*>{}) {
      entry->on_front = std::ranges::none_of(placed, [&](const Contender* other) {
        return !exceeds(*entry->speed, *other->speed) && !exceeds(worth(entry), worth(other)) &&
               (exceeds(*other->speed, *entry->speed) || exceeds(worth(other), worth(entry)));
      });
    }
  }

  RunGroup& group_;
  const RankingOptions& options_;
  Contender& base_;
  std::vector<Contender*> members_;
};

/// By the device, or by the result's name if that is unknown. The longest name that fits counts.
void set_prices(Ranking& ranking, const std::vector<Price>& prices) {
  std::vector<std::size_t> fit(ranking.entries.size());
  for (const Price& price : prices) {
    bool used = false;
    for (std::size_t i = 0; i < fit.size(); ++i) {
      Contender& entry = ranking.entries[i];
      const std::string device = entry.result.text("device");
      if (price.device != "*" && price.device != entry.result.name &&
          !mentions(device.empty() ? entry.result.name : device, price.device)) {
        continue;
      }
      used = true;
      if (price.device.size() < fit[i]) continue;
      fit[i] = price.device.size();
      entry.price = price.dollars;
    }
    if (!used) {
      ranking.warnings.push_back({"price-unused", "--price: no run's device is '" + price.device +
                                                      "'; see --set LABEL.device=NAME"});
    }
  }
}

void check_options(const Ranking& ranking, const RankingOptions& options) {
  const auto any = [&](auto&& holds) {
    return std::ranges::any_of(ranking.entries,
                               [&](const Contender& entry) { return holds(entry.result); });
  };
  for (const std::string& word : options.allow) {
    if (!any([&](const Run& result) { return result.facts.contains(word); })) {
      check_allowed(word);
    }
  }
  if (options.metric &&
      !any([&](const Run& result) { return result.value(*options.metric).has_value(); }) &&
      any([](auto& result) { return result.passed(); })) {
    throw Error(fmt::format("--metric: no run has {}", name_of(*options.metric)));
  }
}

}  // namespace

std::optional<Speedup> speedup_of(const Run& result, const Run& base, Metric metric,
                                  double threshold) {
  if (!(result.value(metric) > 0 && base.value(metric) > 0)) return std::nullopt;
  if (&result == &base) return Speedup{};
  if (result.suspect || base.suspect) return std::nullopt;
  const Figure& own = result.figures.at(metric);
  const Figure& other = base.figures.at(metric);
  Speedup speedup{is_time(metric) ? other.value / own.value : own.value / other.value};
  speedup.between_runs = result.runs > 1 && base.runs > 1;
  if (own.error && other.error) {
    // Welch's interval for the difference of two logarithms.
    const double a = std::pow(*own.error / own.value, 2);
    const double b = std::pow(*other.error / other.value, 2);
    const double freedom =
        a + b > 0 ? (a + b) * (a + b) / (a * a / (own.count - 1) + b * b / (other.count - 1)) : 1;
    const double factor =
        std::exp(std::min(t_quantile(freedom, 0.025).value_or(0) * std::sqrt(a + b), 30.0));
    speedup.interval = {speedup.ratio / factor, speedup.ratio * factor};
  }
  if (std::max(speedup.ratio, 1 / speedup.ratio) - 1 < threshold) return speedup;
  speedup.verdict = speedup.ratio > 1 ? Verdict::kFaster : Verdict::kSlower;
  if (speedup.interval && speedup.interval->first <= 1 && speedup.interval->second >= 1) {
    speedup.verdict = Verdict::kUnsure;
  }
  return speedup;
}

bool Contender::extrapolated() const {
  return result.replicas != 1 ||
         std::ranges::count(result.doubts, "extrapolated", &Difference::field) > 0;
}

std::string Contender::label() const {
  if (result.replicas != 1) {
    return fmt::format("{} x{} (extrapolated)", result.name, result.replicas);
  }
  return result.name + (extrapolated() && !contains(lower_case(result.name), "extrapolated")
                            ? " (extrapolated)"
                            : "");
}

std::vector<const Contender*> Ranking::measured(const RunGroup& group) const {
  std::vector<const Contender*> found;
  for (const std::size_t i : group.members) {
    if (group.metric && entries[i].result.value(*group.metric)) found.push_back(&entries[i]);
  }
  return found;
}

Ranking rank_results(std::vector<Run> results, const RankingOptions& options) {
  prepare_results(results, options);
  Ranking ranking{.threshold = options.threshold};
  for (Run& result : results) {
    const std::optional<double> devices = quotient(result.number("devices"), 1 / result.replicas);
    ranking.entries.push_back({.result = std::move(result),
                               .devices = devices ? std::optional(std::round(*devices)) : devices});
  }
  set_prices(ranking, options.prices);
  group_entries(ranking, options);
  for (RunGroup& group : ranking.groups) GroupRanker(ranking, group, options).rank();
  check_options(ranking, options);
  note_comparability(ranking, options);
  const auto uncounted = std::ranges::find_if(ranking.entries, [](const Contender& entry) {
    return entry.price && entry.result.passed() && !entry.devices && !entry.per_dollar;
  });
  if (uncounted != ranking.entries.end()) {
    ranking.warnings.push_back(
        {"price-unused", "--price: a cost needs the count of devices; see --set LABEL.devices=N"});
  }
  return ranking;
}

}  // namespace laptime
