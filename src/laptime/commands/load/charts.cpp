#include "laptime/commands/load/charts.h"

#include "laptime/base/statistics.h"
#include "laptime/base/units.h"
#include "laptime/commands/load/traffic_report.h"
#include "laptime/commands/views/fronts.h"

namespace laptime {
namespace {

// Times that span more than this ratio would crowd into one end of a linear axis.
constexpr double kMaxLinearAxisRatio = 30;

/// If there are more loads than colours, returns some that are spread evenly from the lightest to
/// the heaviest.
std::vector<const LoadPoint*> loads_to_draw(const LoadResult& result) {
  std::vector<const LoadPoint*> all = by_load(result);
  if (all.size() <= kDistinctHues) return all;
  std::vector<const LoadPoint*> some(kDistinctHues);
  for (std::size_t i = 0; i < some.size(); ++i) {
    some[i] = all[i * (all.size() - 1) / (some.size() - 1)];
  }
  return some;
}

std::optional<Chart> distribution_chart(const LoadResult& result,
                                        OrderedSamples LoadFigures::*times, const std::string& name,
                                        const std::string& noun) {
  Plot plot{{.label = name, .unit = Unit::kTime, .from_zero = false},
            {"share of " + noun + " within that time", Unit::kPercent}};
  double shortest = kNoLimit;
  double longest = 0;
  for (const LoadPoint* point : loads_to_draw(result)) {
    const Distribution& own = point->figures.*times;
    if (!(own.percentile(100) > 0)) continue;
    PlotSeries series{{point->round.level.text(), nth_hue(plot.series.size())}, Stroke::kLine};
    // Every percentile, and in the tail every tenth of one.
    for (int tenths = 0; tenths <= 1000; tenths += tenths < 990 ? 10 : 1) {
      series.points.push_back({own.percentile(tenths / 10.0).value(), tenths / 1000.0});
    }
    shortest = std::min(shortest, series.points.front().x);
    longest = std::max(longest, series.points.back().x);
    plot.series.push_back(std::move(series));
  }
  if (plot.series.empty()) return std::nullopt;
  plot.x.log = shortest > 0 && longest > kMaxLinearAxisRatio * shortest;
  std::string note;
  if (result.points.size() > kDistinctHues) note = "Some of the loads are drawn.";
  return Chart{"Distribution of " + name, std::move(plot), note};
}

std::optional<Chart> server_stages_chart(const LoadResult& result) {
  Bars bars{{}, {{"", {"mean time per request", Unit::kTime}}}};
  for (const auto& [name, times] : result.best().figures.stages) {
    if (bars.parts.size() < kDistinctHues) bars.parts.push_back({name, nth_hue(bars.parts.size())});
  }
  if (bars.parts.empty()) return std::nullopt;
  for (const LoadPoint* point : by_load(result)) {
    const LoadFigures& figures = point->figures;
    if (figures.latency.empty()) continue;
    Bar& bar = bars.panels[0].bars.emplace_back(
        Bar{point->round.level.text(), figures.latency.mean().value()});
    for (const LegendEntry& part : bars.parts) {
      const auto stage = figures.stages.find(part.name);
      std::optional<double> mean;
      if (stage != figures.stages.end()) mean = stage->second.mean();
      bar.parts.push_back(mean);
    }
  }
  return Chart{"A request, by the server's stages", std::move(bars),
               "Grey is in none of these stages."};
}

}  // namespace

std::vector<const LoadPoint*> by_load(const LoadResult& result) {
  std::vector<const LoadPoint*> points;
  points.reserve(result.points.size());
  for (const LoadPoint& point : result.points) points.push_back(&point);
  std::ranges::stable_sort(points, {}, [](const LoadPoint* point) {
    return std::pair(point->round.level.rate, point->round.level.concurrency);
  });
  return points;
}

std::optional<Chart> load_curve(const LoadResult& result) {
  const bool of_text = is_text(result.plan.api);
  std::vector<PlotPoint> all;
  std::vector<std::array<double, 2>> places;
  for (const LoadPoint& point : result.points) {
    const LoadFigures& figures = point.figures;
    std::optional<double> speed = figures.interactivity();
    std::optional<double> rate = figures.per_second(figures.output_tokens);
    if (!of_text) {
      speed = 1e9 / figures.latency.mean().value_or(kNoLimit);
      rate = figures.request_rate();
    }
    if (speed > 0 && rate > 0) {
      all.push_back({speed.value(), rate.value(), point.round.level.text()});
      places.push_back({speed.value(), rate.value()});
    }
  }
  if (all.size() < 2) return std::nullopt;
  const std::vector<bool> on_front = on_pareto_front(places, 0);
  std::vector<PlotPoint> front;
  std::vector<PlotPoint> beaten;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (on_front[i]) {
      front.push_back(all[i]);
    } else {
      beaten.push_back(all[i]);
    }
  }
  const char* speed_label = "tokens/s for each user";
  const char* rate_label = "output tokens/s";
  if (!of_text) {
    speed_label = "requests/s for each user";
    rate_label = "requests/s";
  }
  return Chart{
      "Throughput against interactivity; up and right is better",
      Plot{{speed_label}, {rate_label}, front_series(std::move(front), std::move(beaten))}};
}

void add_load_charts(const LoadResult& result, Report& report) {
  report.show(load_curve(result));
  report.show(distribution_chart(result, &LoadFigures::ttft, "TTFT", "requests"));
  report.show(distribution_chart(result, &LoadFigures::itl, "ITL", "gaps"));
  report.show(distribution_chart(result, &LoadFigures::latency, "latency, end to end", "requests"));
  report.show(server_stages_chart(result));
  report.show(server_chart(result.best()));
}

}  // namespace laptime
