#include "laptime/compare/yields.h"

#include "laptime/base/statistics.h"
#include "laptime/compare/metric.h"
#include "laptime/compare/work.h"

namespace laptime {
namespace {

constexpr double kSecondsPerHour = 3600;
// Two tools round one run's figures differently, by up to this share.
constexpr double kRoundingOfTools = 1e-4;

std::optional<double> quotient(std::optional<double> a, std::optional<double> b) {
  if (!a || !b || *b <= 0) return std::nullopt;
  return *a / *b;
}

void add_rates(const std::vector<const Run*>& group, bool of_tokens, RankedRun& entry) {
  const Run& run = entry.run;
  std::optional<double> rate;
  if (const std::optional<Figure> items = items_per_second(run)) rate = items->value;
  entry.device_seconds = quotient(entry.devices, rate);
  if (of_tokens) {
    rate = run.value(all_have(group, Metric::kTokens) ? Metric::kTokens : Metric::kTotalTokens);
  }
  entry.per_device = quotient(rate, entry.devices);
  if (!entry.per_device && of_tokens) entry.per_device = run.value(Metric::kDeviceTokens);
  entry.per_dollar = quotient(entry.per_device, quotient(entry.price, kSecondsPerHour));
  entry.per_joule = quotient(rate, run.value(Metric::kPower));
  const Metric latency = all_have(group, Metric::kTpot) ? Metric::kTpot : Metric::kTime;
  entry.speed = quotient(1, run.value(latency));
}

void add_efficiency(const RankedRun& baseline, const RunGroup& group, RankedRun& entry) {
  // Tokens, requests and counted items are units of work. A step or a batch is of any size.
  const bool varies_in_size =
      group.unit != "token" && group.item != "request" && !entry.run.value(Metric::kItems);
  if (varies_in_size) entry.work = work_ratio(baseline.run, entry.run).value_or(1);
  // A log may give the work of each device, and not their count.
  const std::optional<double> each = device_work_ratio(baseline.run, entry.run);
  const std::optional<double> per_device = quotient(entry.per_device, baseline.per_device);
  const bool is_by_time = group.metric == Metric::kTime;
  const std::optional<double> fewer_devices = quotient(baseline.devices, entry.devices);
  if (entry.run.job && entry.run.job->kinds.serves && entry.speedup && fewer_devices &&
      is_by_time) {
    // A server's speed-up is for the baseline's steps already.
    entry.efficiency = *entry.speedup * *fewer_devices;
  } else if (each && entry.speedup && is_by_time && (!per_device || group.unit == "token")) {
    entry.efficiency = *entry.speedup * *each;
  } else if (per_device) {
    entry.efficiency = *per_device * entry.work;
  }
}

void find_front(const std::vector<RankedRun*>& members, RunGroup& group) {
  group.priced = std::ranges::all_of(
      members, [](const RankedRun* entry) { return entry->per_dollar.has_value(); });
  std::vector<RankedRun*> placed;
  std::vector<std::array<double, 2>> points;
  for (RankedRun* entry : members) {
    const std::optional<double> speed = entry->speed;
    const std::optional<double> yield = group.priced ? entry->per_dollar : entry->per_device;
    if (speed && yield && entry->run.valid()) {
      placed.push_back(entry);
      points.push_back({*speed, *yield * entry->work});
    }
  }
  if (points.size() < 2) return;
  const std::vector<bool> on_front = on_pareto_front(points, kRoundingOfTools);
  for (std::size_t i = 0; i < placed.size(); ++i) placed[i]->on_front = on_front[i];
}

}  // namespace

void set_prices(Ranking& ranking) {
  std::vector<std::size_t> longest_match(ranking.entries.size());
  for (const Price& price : ranking.options.prices) {
    bool used = false;
    for (std::size_t i = 0; i < longest_match.size(); ++i) {
      RankedRun& entry = ranking.entries[i];
      const std::string device = entry.run.text("device");
      if (price.device != "*" && price.device != entry.run.name &&
          !mentions(device.empty() ? entry.run.name : device, price.device)) {
        continue;
      }
      used = true;
      if (price.device.size() < longest_match[i]) continue;
      longest_match[i] = price.device.size();
      entry.price = price.dollars;
    }
    if (!used) {
      ranking.warnings.push_back({"price-unused", "--price: no run's device is '" + price.device +
                                                      "'; see --set LABEL.device=NAME"});
    }
  }
}

void add_yields(Ranking& ranking, RunGroup& group) {
  RankedRun& baseline = ranking.entries[group.baseline];
  std::vector<RankedRun*> members;
  std::vector<const Run*> runs;
  for (const std::size_t i : group.members) {
    if (ranking.entries[i].run.figures.empty()) continue;
    members.push_back(&ranking.entries[i]);
    runs.push_back(&ranking.entries[i].run);
  }
  group.item = baseline.run.item;
  group.unit = group.item;
  if (baseline.run.is_trace_or_log()) baseline.efficiency = baseline.speedup;
  if (members.empty()) return;
  const bool of_tokens = all_have(runs, Metric::kTokens) || all_have(runs, Metric::kTotalTokens) ||
                         all_have(runs, Metric::kDeviceTokens);
  if (of_tokens) group.unit = "token";
  // A collective on more ranks is not more work.
  if (baseline.run.format != "nccl-tests") {
    for (RankedRun* entry : members) add_rates(runs, of_tokens, *entry);
  }
  if (members.size() > 1 && group.metric && !baseline.run.suspect) {
    for (RankedRun* entry : members) {
      if (!entry->run.suspect) add_efficiency(baseline, group, *entry);
    }
  }
  find_front(members, group);
}

}  // namespace laptime
