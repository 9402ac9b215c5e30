#include "laptime/commands/history/charts.h"

#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/hues.h"

namespace laptime {
namespace {

std::string chart_title(const HistorySeries& series, const std::string& what) {
  return series.name.empty() ? what : what + ": " + series.name;
}

std::string point_label(const StoredRun& run) {
  return run.commit.empty() ? run.name : short_commit(run.commit) + " " + run.name;
}

const ChartAxis& runs_axis() {
  static const ChartAxis axis{.label = "run, in order", .whole = true, .from_zero = false};
  return axis;
}

}  // namespace

Chart series_chart(const HistorySeries& series) {
  const Column column = metric_column(series.metric);
  const double scale = column.unit == Unit::kTime ? 1e9 : 1;
  PlotSeries runs{{"run", Hue::kBlue}};
  PlotSeries outliers{{"outlier", Hue::kGrey}};
  PlotSeries changes{{"change", Hue::kRed}};
  PlotSeries levels{{"level", Hue::kOrange}, Stroke::kGuide};
  for (std::size_t i = 0; i < series.runs.size(); ++i) {
    const StoredRun& run = *series.runs[i];
    const auto x = static_cast<double>(i + 1);
    const PlotPoint point{x, scale * run.summary.figures.at(series.metric).value, point_label(run)};
    if (std::ranges::count(series.changes, i, &HistoryChange::at) > 0) {
      changes.points.push_back(point);
    } else {
      (series.outliers[i] ? outliers : runs).points.push_back(point);
    }
    levels.points.push_back({x, scale * figure_of_cost(series.levels[i], series.metric)});
  }
  return {chart_title(series, "Each run"),
          Plot{runs_axis(),
               {.label = column.heading, .unit = column.unit, .from_zero = false},
               {runs, outliers, levels, changes}}};
}

std::optional<Chart> categories_chart(const HistorySeries& series) {
  std::vector<PlotSeries> layers;
  for (const LegendEntry& key : category_keys()) layers.push_back({key, Stroke::kStacked});
  for (std::size_t i = 0; i < series.runs.size(); ++i) {
    if (!series.runs[i]->is_traced) continue;
    std::map<Hue, Nanos> times;
    for (const StoredLine& line : series.runs[i]->lines) times[hue_of(line.category)] += line.time;
    for (PlotSeries& layer : layers) {
      layer.points.push_back({static_cast<double>(i + 1), to_double(times[layer.key.hue])});
    }
  }
  if (layers[0].points.size() < 2) return std::nullopt;
  std::erase_if(layers, [](const PlotSeries& layer) {
    return std::ranges::all_of(layer.points, [](const PlotPoint& point) { return point.y == 0; });
  });
  return Chart{chart_title(series, "Each run's traced step, by category"),
               Plot{runs_axis(), {"time per step", Unit::kTime}, std::move(layers)}};
}

}  // namespace laptime
