#include "laptime/commands/compare/ranking_words.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {

std::string ratio_text(double ratio) {
  if (ratio < 0.1) return format_number(ratio) + "x";
  if (ratio >= 100) return fmt::format("{:.0f}x", ratio);
  return fmt::format("{:.{}f}x", ratio, ratio < 2 ? 2 : 1);
}

std::string plural_item(const std::string& item) {
  return item + (item.ends_with("ch") ? "es" : "s");
}

Value speedup_cell(const Ranking& ranking, const RankedRun& entry) {
  if (ranking.is_baseline(entry)) return "baseline";
  if (!entry.speedup) return {};
  return ratio_text(*entry.speedup);
}

const char* best_step_words(bool same_work) {
  return same_work ? " is fastest: " : " has the shortest step, though not the same work: ";
}

std::string ties_text(const Ranking& ranking, const RankedRun& best,
                      const std::vector<const RankedRun*>& others) {
  std::vector<std::string> level;
  std::vector<std::string> noisy;
  std::vector<std::string> unsure;
  for (const RankedRun* other : others) {
    if (other == &best || !other->run.valid()) continue;
    const std::optional<Comparison> comparison = ranking.compare(best, *other);
    if (!comparison || comparison->verdict == Verdict::kSlower) continue;
    if (comparison->is_noisy) {
      noisy.push_back(other->label());
    } else if (comparison->verdict == Verdict::kUnsure) {
      unsure.push_back(other->label());
    } else {
      level.push_back(other->label());
    }
  }
  std::string text;
  if (!level.empty()) text += ", level with " + list_in_words(level, kMaxNamedRuns);
  if (!noisy.empty()) text += ", but within the noise of " + list_in_words(noisy, kMaxNamedRuns);
  if (!unsure.empty()) {
    text += ", but not surely faster than " + list_in_words(unsure, kMaxNamedRuns);
  }
  return text;
}

std::optional<RatioInterval> speedup_interval(const Ranking& ranking, const RankedRun& entry) {
  if (!entry.speedup || ranking.is_baseline(entry) || !entry.comparison) return std::nullopt;
  const std::optional<RatioInterval> of_time = entry.comparison->interval;
  if (!of_time) return std::nullopt;
  return RatioInterval{1 / of_time->high, 1 / of_time->low};
}

Object figures_data(const Run& run) {
  Object data{{"step_ns", metric_cell(run, Metric::kTime)}};
  for (std::size_t i = 0; i < kNames<Metric>.size(); ++i) {
    const auto metric = static_cast<Metric>(i);
    std::string key(name_of(metric));
    if (is_time(metric)) key += "_ns";
    data.push_back({std::move(key), metric_cell(run, metric)});
  }
  return data;
}

Object united(Object first, const Object& second) {
  for (const Member& member : second) {
    if (find(first, member.key) == nullptr) first.push_back(member);
  }
  return first;
}

Column metric_column(Metric metric) {
  constexpr std::array kHeadings{"time",
                                 "median",
                                 "P95",
                                 "P99",
                                 "TTFT",
                                 "median TTFT",
                                 "P99 TTFT",
                                 "TPOT",
                                 "median TPOT",
                                 "P99 TPOT",
                                 "ITL",
                                 "tokens/s",
                                 "total tokens/s",
                                 "tokens/s/device",
                                 "items/s",
                                 "good requests/s",
                                 "TFLOP/s/device",
                                 "GB/s",
                                 "memory",
                                 "watts"};
  static_assert(kHeadings.size() == kNames<Metric>.size());
  const char* heading = kHeadings.at(static_cast<std::size_t>(metric));
  if (is_time(metric)) return {heading, Unit::kTime};
  if (metric == Metric::kMemory) return {heading, Unit::kBytes};
  return {heading, Unit::kNumber};
}

Value metric_cell(const Run& run, Metric metric) {
  const std::optional<double> value = run.value(metric);
  if (value && is_time(metric)) return to_nanos(*value * 1e9);
  return integer_if_whole(value);
}

std::string metric_text(const Run& run, Metric metric) {
  const Column column = metric_column(metric);
  const std::string figure = cell_text(metric_cell(run, metric), column.unit);
  if (metric == Metric::kTime) return figure + " per " + run.item;
  if (metric == Metric::kItems) return figure + " " + plural_item(run.item) + "/s";
  return figure + " " + column.heading;
}

CostUnit cost_unit(const Ranking& ranking, const RunGroup& group) {
  if (group.unit != "token") {
    if (group.item == "call" || group.item == "step") return {1e6, "million " + group.item + "s"};
    return {1, group.item};
  }
  const Run& base = ranking.entries[group.baseline].run;
  if (!base.serves && base.item != "prompt" && base.item != "batch") return {1e6, "million tokens"};
  const bool of_output = std::ranges::all_of(ranking.measured(group), [](const RankedRun* entry) {
    return entry->run.value(Metric::kTokens).has_value();
  });
  return {1e6, of_output ? "million output tokens" : "million tokens, in and out"};
}

std::optional<double> cost_of(const Ranking& ranking, const RankedRun& entry) {
  if (!entry.per_dollar) return std::nullopt;
  return cost_unit(ranking, ranking.groups[entry.group]).count / *entry.per_dollar;
}

std::string dollars_text(double dollars) {
  // Three significant digits, and never less than cents.
  const int decimals = std::clamp(2 - static_cast<int>(std::floor(std::log10(dollars))), 2, 12);
  return fmt::format("${:.{}f}", dollars, decimals);
}

}  // namespace laptime
