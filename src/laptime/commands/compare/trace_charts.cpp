#include "laptime/commands/compare/trace_charts.h"

#include "laptime/analysis/job/topology.h"
#include "laptime/commands/views/hues.h"
#include "laptime/model/profile/breakdown.h"

namespace laptime {
namespace {

// An annotation that leaves out no more than this share of a step wraps all of it.
constexpr double kMaxUnwrappedShare = 0.1;

Bar step_bar(const TracedEntry& run) {
  std::string label = run.name;
  const std::string topology = topology_label(run.job.cross_rank.topology);
  if (!topology.empty()) label += " (" + topology + ")";
  return {label, to_double(run.job.ledger.step)};
}

Panel step_panel(const TracedRanking& traced) {
  std::string axis = "time per step";
  if (const std::optional<std::string>& stage = traced.rows[0].job.stage) axis += " in " + *stage;
  return {"", {axis, Unit::kTime}};
}

using StageTimes = std::vector<std::map<std::string, Nanos>>;  // by run

/// Returns the stages at the first depth that divides the step, which is one depth for all runs. An
/// annotation that stands alone and wraps nearly all of a step does not divide it.
StageTimes outermost_stages(const TracedRanking& traced) {
  StageTimes outer;
  for (std::size_t depth = 0;; ++depth) {
    StageTimes by_run;
    bool any = false;
    bool alone = true;
    bool fills = false;
    for (const TracedEntry& run : traced.rows) {
      const Ledger& ledger = run.job.ledger;
      std::map<std::string, Nanos>& times = by_run.emplace_back();
      for (const Line& line : ledger.lines) {
        if (depth < line.key.scope.size()) times[line.key.scope[depth]] += line.time;
      }
      if (times.empty()) continue;
      any = true;
      alone = alone && times.size() == 1;
      const Nanos outside = ledger.step - times.begin()->second;
      fills = fills || outside <= fraction_of(ledger.step, kMaxUnwrappedShare);
    }
    if (!any) return outer;
    if (!alone || !fills) return by_run;
    outer = std::move(by_run);
  }
}

}  // namespace

Chart breakdown_chart(const TracedRanking& traced) {
  Bars bars{{{"compute", Hue::kBlue},
             {"transfer", hue_of(Category::kComm)},
             {"waiting", kWaitingHue},
             {"comm, with any waiting", Hue::kYellow},
             {"copies", hue_of(Category::kCopy)},
             {"idle", hue_of(Category::kIdle)}},
            {step_panel(traced)}};
  for (const TracedEntry& run : traced.rows) {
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

std::optional<Chart> stages_chart(const TracedRanking& traced) {
  const StageTimes by_run = outermost_stages(traced);
  std::map<std::string, Nanos> longest;
  for (const auto& times : by_run) {
    for (const auto& [name, time] : times) longest[name] = std::max(longest[name], time);
  }
  if (longest.empty()) return std::nullopt;
  std::vector<std::pair<std::string, Nanos>> names(longest.begin(), longest.end());
  std::ranges::stable_sort(names, std::greater(), [](const auto& one) { return one.second; });
  names.resize(std::min(names.size(), kDistinctHues));
  Bars bars{{}, {step_panel(traced)}};
  for (const auto& [name, time] : names) bars.parts.push_back({name, nth_hue(bars.parts.size())});
  bars.parts.push_back({"the rest", Hue::kGrey});
  for (std::size_t i = 0; i < by_run.size(); ++i) {
    Bar& bar = bars.panels[0].bars.emplace_back(step_bar(traced.rows[i]));
    double rest = bar.value;
    for (const auto& [name, time] : names) {
      const auto found = by_run[i].find(name);
      bar.parts.emplace_back();
      if (found != by_run[i].end()) bar.parts.back() = to_double(found->second);
      rest -= bar.parts.back().value_or(0);
    }
    bar.parts.emplace_back(rest);
  }
  return Chart{"A step, by stage", std::move(bars)};
}

}  // namespace laptime
