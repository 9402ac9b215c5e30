#include "laptime/views/compare_charts.h"

#include "laptime/profile/breakdown.h"
#include "laptime/views/hues.h"

namespace laptime {
namespace {

Bar step_bar(const Standing& run) {
  const std::string topology = topology_label(run.job.team.topology);
  return {run.name + (topology.empty() ? "" : " (" + topology + ")"),
          to_double(run.job.ledger.step)};
}

Panel step_panel(const Comparison& comparison) {
  const std::optional<std::string>& stage = comparison.rows[0].job.stage;
  return {"", {stage ? "time per step in " + *stage : "time per step", Unit::kTime}};
}

/// An annotation that holds nearly all of the step, and others within it, says nothing of it.
std::map<std::string, Nanos> outermost_stages(const Ledger& ledger) {
  std::map<std::string, Nanos> outer;
  for (std::size_t depth = 0;; ++depth) {
    std::map<std::string, Nanos> times;
    for (const Line& line : ledger.lines) {
      if (depth < line.key.scope.size()) times[line.key.scope[depth]] += line.time;
    }
    if (times.empty()) return outer;
    if (times.size() > 1 || times.begin()->second < ledger.step - ledger.step / 10) return times;
    outer = std::move(times);
  }
}

}  // namespace

Chart breakdown_chart(const Comparison& comparison) {
  Bars bars{{{"compute", Hue::kBlue},
             {"transfer", hue_of(Category::kComm)},
             {"waiting", kWaitingHue},
             {"comm, with any waiting", Hue::kYellow},
             {"copies", hue_of(Category::kCopy)},
             {"idle", hue_of(Category::kIdle)}},
            {step_panel(comparison)}};
  for (const Standing& run : comparison.rows) {
    const Breakdown times = breakdown(run.job.ledger);
    Bar& bar = bars.panels[0].bars.emplace_back(step_bar(run));
    const std::optional<Nanos> unsplit = times.transfer ? std::nullopt : std::optional(times.comm);
    for (const std::optional<Nanos> part : std::initializer_list<std::optional<Nanos>>{
             times.compute, times.transfer, times.waiting, unsplit, times.copy, times.idle}) {
      bar.parts.push_back(part ? std::optional(to_double(*part)) : std::nullopt);
    }
  }
  return {"A step, by kind of time", std::move(bars)};
}

std::optional<Chart> stages_chart(const Comparison& comparison) {
  std::vector<std::map<std::string, Nanos>> by_run;
  std::map<std::string, Nanos> longest;
  for (const Standing& run : comparison.rows) {
    for (const auto& [name, time] : by_run.emplace_back(outermost_stages(run.job.ledger))) {
      longest[name] = std::max(longest[name], time);
    }
  }
  if (longest.empty()) return std::nullopt;
  std::vector<std::pair<std::string, Nanos>> names(longest.begin(), longest.end());
  std::ranges::stable_sort(names, std::greater(), [](const auto& one) { return one.second; });
  names.resize(std::min(names.size(), kDistinctHues));
  Bars bars{{}, {step_panel(comparison)}};
  for (const auto& [name, time] : names) bars.parts.push_back({name, nth_hue(bars.parts.size())});
  bars.parts.push_back({"the rest", Hue::kGrey});
  for (std::size_t i = 0; i < by_run.size(); ++i) {
    Bar& bar = bars.panels[0].bars.emplace_back(step_bar(comparison.rows[i]));
    double rest = bar.value;
    for (const auto& [name, time] : names) {
      rest -= *bar.parts.emplace_back(to_double(by_run[i][name]));
    }
    bar.parts.emplace_back(rest);
  }
  return Chart{"A step, by stage", std::move(bars)};
}

}  // namespace laptime
