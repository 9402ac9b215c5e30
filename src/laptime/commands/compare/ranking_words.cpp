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

std::string ties_text(const std::vector<std::pair<std::string, Verdict>>& others) {
  std::vector<std::string> level;
  std::vector<std::string> unsure;
  for (const auto& [name, verdict] : others) {
    if (verdict != Verdict::kSlower) (verdict == Verdict::kUnsure ? unsure : level).push_back(name);
  }
  return (level.empty() ? "" : ", level with " + list_in_words(level, 4)) +
         (unsure.empty() ? "" : ", but within the noise of " + list_in_words(unsure, 4));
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
  const Unit unit = metric == Metric::kMemory ? Unit::kBytes : Unit::kNumber;
  return {kHeadings.at(static_cast<std::size_t>(metric)), is_time(metric) ? Unit::kTime : unit};
}

Value metric_cell(const Run& result, Metric metric) {
  const std::optional<double> value = result.value(metric);
  return value && is_time(metric) ? Value(to_nanos(*value * 1e9)) : tidy(value);
}

std::string metric_text(const Run& result, Metric metric) {
  const Column column = metric_column(metric);
  const std::string figure = cell_text(metric_cell(result, metric), column.unit);
  if (metric == Metric::kTime) return figure + " per " + result.item;
  return figure + " " +
         (metric == Metric::kItems ? plural_item(result.item) + "/s" : column.heading);
}

CostUnit cost_unit(const Ranking& ranking, const RunGroup& group) {
  if (group.unit != "token") {
    return group.item == "call" || group.item == "step"
               ? CostUnit{1e6, "million " + group.item + "s"}
               : CostUnit{1, group.item};
  }
  const Run& base = ranking.entries[group.baseline].result;
  if (!base.serves && base.item != "prompt" && base.item != "batch") return {1e6, "million tokens"};
  const bool of_output = std::ranges::all_of(ranking.measured(group), [](const Contender* entry) {
    return entry->result.value(Metric::kTokens).has_value();
  });
  return {1e6, of_output ? "million output tokens" : "million tokens, in and out"};
}

std::optional<double> cost_of(const Ranking& ranking, const Contender& entry) {
  if (!entry.per_dollar) return std::nullopt;
  return cost_unit(ranking, ranking.groups[entry.group]).count / *entry.per_dollar;
}

std::string dollars_text(double dollars) {
  const int decimals = std::clamp(2 - static_cast<int>(std::floor(std::log10(dollars))), 2, 12);
  return fmt::format("${:.{}f}", dollars, decimals);
}

}  // namespace laptime
