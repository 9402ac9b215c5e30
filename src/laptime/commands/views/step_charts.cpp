#include "laptime/commands/views/step_charts.h"

#include <fmt/format.h>

#include "laptime/analysis/job/step_columns.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

constexpr std::size_t kMostStretches = 600;
constexpr std::size_t kMostMapCells = 50'000;
constexpr std::size_t kMostMapColumns = 200;
constexpr std::string_view kSteadyUse = name_of(StepUse::kSteady);
static_assert(kSteadyUse == name_of(LogUse::kSteady));

using TimesByUse = std::map<std::string_view, std::map<double, std::vector<double>>>;

StepSeries with_means(StepSeries series, const TimesByUse& times) {
  for (const auto& [use, by_step] : times) {
    for (const auto& [step, all] : by_step) series.by_use[use].push_back({step, *mean(all)});
  }
  return series;
}

/// Returns whether it left any out.
bool keep_extremes(std::vector<PlotPoint>& points) {
  if (points.size() <= 2 * kMostStretches) return false;
  std::vector<PlotPoint> kept;
  const std::size_t size = (points.size() + kMostStretches - 1) / kMostStretches;
  for (std::size_t first = 0; first < points.size(); first += size) {
    const std::span stretch =
        std::span(points).subspan(first, std::min(size, points.size() - first));
    const auto [least, most] = std::ranges::minmax_element(stretch, {}, &PlotPoint::y);
    kept.push_back(*std::min(least, most));
    if (least != most) kept.push_back(*std::max(least, most));
  }
  points = std::move(kept);
  return true;
}

/// With one run, colours tell uses apart; with several, runs.
ChartKey step_key(const std::string& run, std::size_t position, std::string_view use) {
  if (!run.empty()) {
    return {use == kSteadyUse ? run : fmt::format("{}, {}", run, use), nth_hue(position)};
  }
  if (use == kSteadyUse) return {"steady", Hue::kBlue};
  return {fmt::format("{}, left out", use),
          use == name_of(StepUse::kWarmup) ? Hue::kOrange : Hue::kGrey};
}

std::vector<std::optional<Nanos>> map_row(const RankProfile& rank, const RankWaits& waits,
                                          const StepColumns& columns, std::size_t width) {
  std::vector<std::vector<double>> known((columns.size() + width - 1) / width);
  for (std::size_t step = 0; step < waits.by_step.size(); ++step) {
    if (const auto wait = waits.by_step[step]) {
      known[columns.of(rank, step) / width].push_back(to_double(*wait));
    }
  }
  std::vector<std::optional<Nanos>> row;
  row.reserve(known.size());
  for (const std::vector<double>& some : known) {
    row.push_back(some.empty() ? std::nullopt : std::optional(to_nanos(*mean(some))));
  }
  return row;
}

}  // namespace

StepSeries step_series(std::string name, const Job& job) {
  const StepColumns columns(job.profile);
  TimesByUse times;
  for (const RankProfile& rank : job.profile.ranks) {
    const std::vector<double> own = step_times(rank, job.stage);
    for (std::size_t step = 0; step < own.size(); ++step) {
      const StepUse use = rank.steps[step].use;
      if (job.stage && use != StepUse::kSteady) continue;  // where a stage's time is not known
      times[name_of(use)][static_cast<double>(columns.of(rank, step))].push_back(own[step]);
    }
  }
  return with_means({std::move(name), {}, job.profile.ranks.size() > 1, !job.repeats.empty()},
                    times);
}

StepSeries step_series(std::string name, const StepStatistics& stats) {
  TimesByUse times;
  for (const auto& [rank, steps] : stats.log.ranks) {
    for (const LoggedStep& step : steps) {
      if (!step.duration) continue;
      times[name_of(step.use)][static_cast<double>(step.number)].push_back(
          to_double(*step.duration));
    }
  }
  return with_means({std::move(name), {}, stats.log.ranks.size() > 1, !stats.repeats.empty()},
                    times);
}

std::optional<Chart> step_chart(std::vector<StepSeries> runs, const std::string& unit) {
  Plot plot{{.label = "step", .whole = true, .from_zero = false}, {"time" + unit, Unit::kTime}};
  std::string note =
      std::ranges::any_of(runs, &StepSeries::of_ranks) ? "Each is a mean over ranks." : "";
  if (std::ranges::any_of(runs, &StepSeries::repeated)) {
    note += " Of repeats, the one nearest their mean is drawn.";
  }
  if (runs.size() > kDistinctHues) {
    note += fmt::format(" Only the first {} runs are drawn.", kDistinctHues);
  }
  runs.resize(std::min(runs.size(), kDistinctHues));
  std::vector<double> times;
  bool thinned = false;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (auto& [use, points] : runs[i].by_use) {
      thinned = keep_extremes(points) || thinned;
      for (const PlotPoint& point : points) times.push_back(point.y);
      plot.series.push_back({step_key(runs[i].name, i, use),
                             use == kSteadyUse ? Stroke::kLine : Stroke::kDots, std::move(points)});
    }
  }
  if (times.size() <= runs.size()) return std::nullopt;
  plot.y.log = std::ranges::min(times) > 0 && std::ranges::max(times) > 10 * *median(times);
  if (thinned) note += " Of each stretch of steps, the longest and the shortest are drawn.";
  return Chart{"Step times", std::move(plot), std::move(note)};
}

std::optional<Chart> waiting_map(const Job& job) {
  const std::vector<RankProfile>& ranks = job.profile.ranks;
  if (job.cross_rank.matched == 0) return std::nullopt;
  const StepColumns columns(job.profile);
  const std::size_t most =
      std::clamp<std::size_t>(kMostMapCells / ranks.size(), 1, kMostMapColumns);
  const std::size_t width = (columns.size() + most - 1) / most;
  Heatmap map{.axis = {"waiting per step", Unit::kTime},
              .row_noun = "rank",
              .column_noun = "step",
              .pinned_as = "straggler"};
  for (std::size_t first = 0; first < columns.size(); first += width) {
    const std::size_t last = std::min(first + width, columns.size()) - 1;
    map.columns.push_back(first == last ? std::to_string(first)
                                        : fmt::format("{}-{}", first, last));
  }
  for (const RankProfile& rank : ranks) {
    if (std::ranges::count(job.cross_rank.late_ranks, rank.rank) > 0) {
      map.pinned.push_back(map.rows.size());
    }
    map.rows.push_back(std::to_string(rank.rank));
    map.cells.push_back(map_row(rank, job.cross_rank.waits.at(rank.rank), columns, width));
  }
  return Chart{"Waiting for other ranks, without what compute hides", std::move(map),
               "The rank that waits least is the one that the others wait for. Steps that were "
               "left out, or whose collectives met no others, are blank."};
}

}  // namespace laptime
