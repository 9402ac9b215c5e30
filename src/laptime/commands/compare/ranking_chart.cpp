#include "laptime/commands/compare/ranking_chart.h"

#include <set>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/fronts.h"
#include "laptime/compare/groups.h"

namespace laptime {
namespace {

constexpr std::size_t kMaxFigureBars = 60;
constexpr std::size_t kMaxPageBars = 2000;
constexpr std::size_t kMaxParts = 6;
constexpr std::size_t kMaxPlots = 4;  // of each kind

std::string of_group(const std::string& title, const RunGroup& group) {
  return group.name.empty() ? title : title + " (" + group.name + ")";
}

/// Whether all streamed tokens, and so have a speed for each user.
bool all_stream(const std::vector<const RankedRun*>& entries) {
  return std::ranges::all_of(
      entries, [](const RankedRun* entry) { return entry->run.value(Metric::kTpot).has_value(); });
}

std::optional<Chart> front_chart(const Ranking& ranking, const RunGroup& group) {
  std::vector<const RankedRun*> entries = ranking.measured(group);
  std::erase_if(entries, [](const RankedRun* entry) { return !entry->on_front; });
  // On equal devices at one price, the fastest is the cheapest too.
  const bool has_trade_off = std::ranges::any_of(entries, [&](const RankedRun* entry) {
    return entry->run.serves || entry->devices != entries[0]->devices ||
           entry->price != entries[0]->price;
  });
  if (entries.empty() || !(has_trade_off || all_stream(entries))) return std::nullopt;
  std::vector<PlotPoint> front;
  std::vector<PlotPoint> beaten;
  for (const RankedRun* entry : entries) {
    const double yield = group.priced ? entry->per_dollar.value() : entry->per_device.value();
    const PlotPoint point{entry->speed.value(), yield * entry->work, entry->label(), false,
                          entry->extrapolated()};
    if (entry->on_front == true) {
      front.push_back(point);
    } else {
      beaten.push_back(point);
    }
  }
  std::string speed_label = group.item + "s/s, one after another";
  if (all_stream(ranking.measured(group))) speed_label = "tokens/s for each user";
  const char* yield_label = group.priced ? "s per dollar" : "s/s on each device";
  return Chart{of_group("Speed against throughput; up and right is better", group),
               Plot{{speed_label},
                    {group.unit + yield_label},
                    front_series(std::move(front), std::move(beaten))}};
}

std::optional<Chart> scaling_chart(const Ranking& ranking, const RunGroup& group) {
  const RankedRun& base = ranking.entries[group.baseline];
  PlotSeries runs{{"runs", Hue::kBlue}};
  const double base_devices = base.devices.value_or(0);
  if (base_devices <= 0) return std::nullopt;
  std::set<double> counts;
  for (const RankedRun* entry : ranking.measured(group)) {
    const double devices = entry->devices.value_or(0);
    const std::optional<double> efficiency = entry->efficiency;
    if (!efficiency || devices <= 0 || differ_in("device", entry->run, base.run)) {
      continue;
    }
    counts.insert(devices);
    runs.points.push_back({devices, *efficiency * devices / base_devices, entry->label(), true,
                           entry->extrapolated()});
  }
  if (counts.size() < 2) return std::nullopt;
  PlotSeries ideal{{"in proportion to devices", Hue::kGrey}, Stroke::kGuide};
  for (const double count : counts) ideal.points.push_back({count, count / base_devices});
  return Chart{of_group("Scaling", group),
               Plot{{"devices", Unit::kNumber, true, true},
                    {"throughput, as a multiple of that of " + base.label(), Unit::kNumber, true},
                    {std::move(ideal), std::move(runs)}}};
}

/// A benchmark of collectives goes through many sizes, of which each is a workload.
std::optional<Chart> bandwidth_chart(const Ranking& ranking) {
  Plot plot{{"size", Unit::kBytes, true}, {"bus GB/s"}};
  for (const RankedRun& entry : ranking.entries) {
    const Run& run = entry.run;
    if (run.format != "nccl-tests") return std::nullopt;
    if (!run.facts.contains("size")) continue;
    const double size = run.facts.at("size").amount.value_or(0);
    const std::optional<double> bandwidth = run.value(Metric::kBandwidth);
    if (size <= 0 || !bandwidth) continue;
    const std::string name = join({entry.label(), run.text("workload"), run.text("dtype")}, " ");
    auto series = std::ranges::find(plot.series, name, [](auto& one) { return one.key.name; });
    if (series == plot.series.end()) {
      series = plot.series.insert(series, {{name, nth_hue(plot.series.size())}, Stroke::kLine});
    }
    series->points.push_back({size, *bandwidth});
  }
  if (plot.series.empty() || plot.series[0].points.size() < 2) return std::nullopt;
  return Chart{"Bandwidth by size", std::move(plot)};
}

/// Replicas multiply throughput, and leave a latency as it was measured.
bool is_estimate(const RankedRun& entry, Metric metric) {
  return entry.extrapolated() && !(is_time(metric) && entry.run.replicas != 1);
}

/// Times are in nanoseconds, as in tables.
double chart_scale(Metric metric) {
  return is_time(metric) ? 1e9 : 1;
}

ChartAxis metric_axis(Metric metric, const RunGroup& group) {
  const Column column = metric_column(metric);
  if (metric == Metric::kTime) return {"time per " + group.item, column.unit};
  if (metric == Metric::kItems) return {group.item + "s/s", column.unit};
  return {column.heading, column.unit};
}

Bar bar_of(const RankedRun& entry, Metric metric, std::vector<LegendEntry>& parts) {
  const Run& run = entry.run;
  Bar bar{.label = entry.label(),
          .note = run.passed() ? "no figure" : std::string(name_of(run.status)),
          .estimated = is_estimate(entry, metric)};
  if (!run.value(metric)) return bar;
  const Figure& figure = run.figures.at(metric);
  const double scale = chart_scale(metric);
  bar.value = figure.value * scale;
  bar.note = metric_text(run, metric);
  if (figure.error) {
    bar.error = *figure.error * scale * t_quantile(figure.count - 1, 0.025).value_or(0);
  }
  if (metric != Metric::kTime) return bar;
  for (const auto& [name, stage] : run.stages) {
    const auto at = static_cast<std::size_t>(std::ranges::find(parts, name, &LegendEntry::name) -
                                             parts.begin());
    if (at == kMaxParts) continue;
    if (at == parts.size()) parts.push_back({name, nth_hue(at)});
    bar.parts.resize(parts.size());
    bar.parts[at] = stage.value * scale;
  }
  return bar;
}

std::optional<Chart> ranking_bars(const Ranking& ranking, std::size_t most) {
  Bars bars;
  std::size_t shown = 0;
  std::optional<Metric> metric;
  bool one_direction = true;
  bool has_errors = false;
  for (const RunGroup& group : ranking.groups) {
    if (!group.metric || shown == most) continue;
    const Metric own = *group.metric;
    one_direction = one_direction && (!metric || is_time(*metric) == is_time(own));
    metric = own;
    Panel& panel = bars.panels.emplace_back(Panel{group.name, metric_axis(own, group)});
    for (auto member = group.members.begin(); member != group.members.end() && shown < most;
         ++member, ++shown) {
      panel.bars.push_back(bar_of(ranking.entries[*member], own, bars.parts));
      has_errors = has_errors || panel.bars.back().error > 0;
    }
  }
  if (!metric) return std::nullopt;
  std::string title = is_time(*metric) ? "Time; shorter is better" : "Throughput; longer is better";
  if (!one_direction || !(is_time(*metric) || is_rate(*metric))) title = "Results";
  if (bars.panels.size() > 1) title += "; each workload has its own scale";
  if (shown == most && ranking.entries.size() > shown) {
    title += "; the first " + std::to_string(shown) + " runs";
  }
  std::vector<std::string> notes;
  if (!bars.parts.empty()) notes.emplace_back("Grey is in none of these stages.");
  if (has_errors) notes.emplace_back("A line across a bar's end is its 95% interval.");
  return Chart{std::move(title), std::move(bars), join(notes, " ")};
}

/// A latency's median, P95 and P99, as far as there are metrics for them.
struct Percentiles {
  const char* name;
  std::array<std::optional<Metric>, 3> metrics;
};

constexpr std::array kPercentileNames{"median", "P95", "P99"};

/// Returns nothing unless P95 or P99 is known.
std::optional<Bar> percentile_bar(const RankedRun& entry, const Percentiles& latency) {
  Bar bar{.label = entry.label(), .estimated = is_estimate(entry, Metric::kTime)};
  std::vector<std::string> notes;
  for (const std::optional<Metric> metric : latency.metrics) {
    const char* name = kPercentileNames.at(bar.parts.size());
    const Value cell = metric ? metric_cell(entry.run, *metric) : Value();
    bar.value = std::max(bar.value, bar.parts.emplace_back(cell.number()).value_or(0));
    if (!cell.is_null()) notes.push_back(name + (" " + cell_text(cell, Unit::kTime)));
  }
  bar.note = join(notes, ", ");
  if (!bar.parts[1] && !bar.parts[2]) return std::nullopt;
  return bar;
}

std::optional<Chart> percentiles_chart(const Ranking& ranking) {
  using enum Metric;
  constexpr std::array kLatencies{Percentiles{"TTFT", {kMedianTtft, {}, kP99Ttft}},
                                  Percentiles{"TPOT", {kMedianTpot, {}, kP99Tpot}},
                                  Percentiles{"whole time", {kMedianTime, kP95Time, kP99Time}}};
  Bars bars{
      {{"up to the median", Hue::kBlue}, {"up to P95", Hue::kSky}, {"up to P99", Hue::kOrange}},
      {},
      true};
  for (const RunGroup& group : ranking.groups) {
    for (const Percentiles& latency : kLatencies) {
      Panel panel{of_group(latency.name, group), {latency.name, Unit::kTime}};
      for (const std::size_t member : group.members) {
        if (auto bar = percentile_bar(ranking.entries[member], latency)) panel.bars.push_back(*bar);
      }
      if (!panel.bars.empty()) bars.panels.push_back(std::move(panel));
    }
  }
  if (bars.panels.empty()) return std::nullopt;
  return Chart{"How latency is distributed", std::move(bars)};
}

}  // namespace

std::optional<Chart> ranking_chart(const Ranking& ranking) {
  const std::vector<const RankedRun*> entries = ranking.measured(ranking.groups[0]);
  const bool all_placed =
      std::ranges::all_of(entries, [](const RankedRun* one) { return one->on_front.has_value(); });
  if (ranking.groups.size() == 1 && !entries.empty() && all_placed && all_stream(entries)) {
    return front_chart(ranking, ranking.groups[0]);
  }
  return ranking_bars(ranking, kMaxFigureBars);
}

std::vector<Block> ranking_charts(const Ranking& ranking, bool with_bars) {
  Report charts;
  charts.show(bandwidth_chart(ranking));
  if (with_bars && charts.blocks.empty()) charts.show(ranking_bars(ranking, kMaxPageBars));
  for (const auto plot_of : {scaling_chart, front_chart}) {
    const std::size_t most = charts.blocks.size() + kMaxPlots;
    for (const RunGroup& group : ranking.groups) {
      if (charts.blocks.size() < most) charts.show(plot_of(ranking, group));
    }
  }
  charts.show(percentiles_chart(ranking));
  return std::move(charts.blocks);
}

}  // namespace laptime
