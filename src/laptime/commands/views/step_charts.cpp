#include "laptime/commands/views/step_charts.h"

#include <fmt/format.h>

#include "laptime/analysis/job/step_columns.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// A plot is about this many pixels wide, so more stretches of steps could not be told apart.
constexpr std::size_t kMaxStretches = 600;
// These bound a heatmap's size in the page. Beyond them, one column stands for several steps.
constexpr std::size_t kMaxMapCells = 50'000;
constexpr std::size_t kMaxMapColumns = 200;
// A step of more than this many times the median would flatten the rest on a linear axis.
constexpr double kMaxLinearRatio = 10;

constexpr std::string_view kSteadyUse = name_of(StepUse::kSteady);
static_assert(kSteadyUse == name_of(LogUse::kSteady));

/// The ranks' times, by the name of a step's use and then by its number.
using TimesByUse = std::map<std::string_view, std::map<double, std::vector<double>>>;

std::size_t divide_rounding_up(std::size_t count, std::size_t divisor) {
  return (count + divisor - 1) / divisor;
}

StepSeries with_means(StepSeries series, const TimesByUse& times) {
  for (const auto& [use, by_step] : times) {
    for (const auto& [step, of_ranks] : by_step) {
      series.by_use[use].push_back({step, mean(of_ranks).value()});
    }
  }
  return series;
}

/// Of very many points, keeps the lowest and the highest of each stretch. Returns whether it left
/// any out.
bool keep_extremes(std::vector<PlotPoint>& points) {
  if (points.size() <= 2 * kMaxStretches) return false;
  std::vector<PlotPoint> kept;
  const std::size_t size = divide_rounding_up(points.size(), kMaxStretches);
  for (std::size_t first = 0; first < points.size(); first += size) {
    const std::span stretch =
        std::span(points).subspan(first, std::min(size, points.size() - first));
    const auto [lowest, highest] = std::ranges::minmax_element(stretch, {}, &PlotPoint::y);
    // The two stay in the order of their steps.
    kept.push_back(*std::min(lowest, highest));
    if (lowest != highest) kept.push_back(*std::max(lowest, highest));
  }
  points = std::move(kept);
  return true;
}

/// With one run, colours tell the steps' uses apart. With several, they tell the runs apart.
LegendEntry step_key(const std::string& run, std::size_t position, std::string_view use) {
  if (!run.empty()) {
    if (use == kSteadyUse) return {run, nth_hue(position)};
    return {fmt::format("{}, {}", run, use), nth_hue(position)};
  }
  if (use == kSteadyUse) return {"steady", Hue::kBlue};
  return {fmt::format("{}, left out", use),
          use == name_of(StepUse::kWarmup) ? Hue::kOrange : Hue::kGrey};
}

/// Returns a rank's mean waiting in each stretch of `width` steps.
std::vector<std::optional<Nanos>> waiting_row(const RankProfile& rank, const RankWaits& waits,
                                              const StepColumns& columns, std::size_t width) {
  std::vector<std::vector<double>> known(divide_rounding_up(columns.size(), width));
  for (std::size_t step = 0; step < waits.by_step.size(); ++step) {
    if (const auto wait = waits.by_step[step]) {
      known[columns.of(rank, step) / width].push_back(to_double(*wait));
    }
  }
  std::vector<std::optional<Nanos>> row(known.size());
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (const std::optional<double> wait = mean(known[i])) row[i] = to_nanos(*wait);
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
      if (use == StepUse::kOtherKind) continue;
      if (job.stage && use != StepUse::kSteady) continue;  // a stage's time is unknown there
      times[name_of(use)][static_cast<double>(columns.of(rank, step))].push_back(own[step]);
    }
  }
  return with_means({.name = std::move(name),
                     .has_several_ranks = job.profile.ranks.size() > 1,
                     .is_one_of_repeats = !job.repeats.empty()},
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
  return with_means({.name = std::move(name),
                     .has_several_ranks = stats.log.ranks.size() > 1,
                     .is_one_of_repeats = !stats.repeats.empty()},
                    times);
}

std::optional<Chart> step_chart(std::vector<StepSeries> runs, const std::string& unit) {
  Plot plot{{.label = "step", .whole = true, .from_zero = false}, {"time" + unit, Unit::kTime}};
  std::string note;
  if (std::ranges::any_of(runs, &StepSeries::has_several_ranks)) {
    note = "Each is a mean over ranks.";
  }
  if (std::ranges::any_of(runs, &StepSeries::is_one_of_repeats)) {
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
      if (keep_extremes(points)) thinned = true;
      for (const PlotPoint& point : points) times.push_back(point.y);
      plot.series.push_back({step_key(runs[i].name, i, use),
                             use == kSteadyUse ? Stroke::kLine : Stroke::kDots, std::move(points)});
    }
  }
  if (times.size() <= runs.size()) return std::nullopt;
  plot.y.log = std::ranges::min(times) > 0 &&
               std::ranges::max(times) > kMaxLinearRatio * median(times).value();
  if (thinned) note += " Of each stretch of steps, the longest and the shortest are drawn.";
  return Chart{"Step times", std::move(plot), std::move(note)};
}

std::optional<Chart> waiting_map(const Job& job) {
  const std::vector<RankProfile>& ranks = job.profile.ranks;
  if (job.cross_rank.matched == 0) return std::nullopt;
  const StepColumns columns(job.profile);
  const std::size_t max_columns =
      std::clamp<std::size_t>(kMaxMapCells / ranks.size(), 1, kMaxMapColumns);
  const std::size_t width = divide_rounding_up(columns.size(), max_columns);
  Heatmap map{.axis = {"waiting per step", Unit::kTime},
              .row_noun = "rank",
              .column_noun = "step",
              .pinned_as = "straggler"};
  for (std::size_t first = 0; first < columns.size(); first += width) {
    const std::size_t last = std::min(first + width, columns.size()) - 1;
    std::string heading = std::to_string(first);
    if (last != first) heading += fmt::format("-{}", last);
    map.columns.push_back(heading);
  }
  for (const RankProfile& rank : ranks) {
    if (std::ranges::count(job.cross_rank.late_ranks, rank.rank) > 0) {
      map.pinned.push_back(map.rows.size());
    }
    map.rows.push_back(std::to_string(rank.rank));
    map.cells.push_back(waiting_row(rank, job.cross_rank.waits.at(rank.rank), columns, width));
  }
  return Chart{"Waiting for other ranks, without what compute hides", std::move(map),
               "The rank that waits least is the one that the others wait for. Steps that were "
               "left out, or whose collectives met no others, are blank."};
}

}  // namespace laptime
