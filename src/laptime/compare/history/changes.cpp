// A steady line shows a change, and its exact place, long before the total does. So the sharp steps
// of lines are found first, and the total is searched without them. Last come the lines' weaker
// changes and a server's other figures, where nothing else was found.
#include "laptime/compare/history/changes.h"

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// A line is steadier than the total, so it counts from this share of the total's least size.
constexpr double kLineShareOfThreshold = 0.5;
// From this size over the noise, the place of a step is all but certain.
constexpr double kMinSharpness = 4;
// Two estimates of a step's place are apart by less than this over the square of its sharpness.
constexpr double kReachOfPlace = 48;
// In standard errors. What the total shows beyond a change's lines counts from here.
constexpr double kMinErrorsOfRest = 2.5;
// In standard errors. From here, the means of the total's runs show a change's causes too.
constexpr double kMinErrorsOfTotal = 5;
// So many runs on each side give a level. For causes, it is the fewest that show the change well.
constexpr std::size_t kMaxRunsOfLevel = 50;
constexpr double kMinRunsExplained = 3;
constexpr double kMaxRunsExplained = 16;
constexpr double kRunsForUnitSharpness = 200;
// A drift is explained by this share of its runs at each end.
constexpr std::size_t kDriftPartsPerEnd = 5;

/// Changes of lines at one place. Its size is their sum, in nanoseconds.
struct LineCluster : ChangePoint {
  std::vector<std::uint64_t> lines;
};

bool may_coincide(const ChangePoint& a, const ChangePoint& b) {
  const auto span_of = [](const ChangePoint& change) {
    const double reach = std::floor(kReachOfPlace / std::pow(change.sharpness, 2));
    const auto at = static_cast<double>(change.at);
    return std::pair(std::min(at - reach, static_cast<double>(change.earliest)),
                     std::max(at + reach, static_cast<double>(change.latest)));
  };
  return span_of(a).first <= span_of(b).second && span_of(b).first <= span_of(a).second;
}

/// Each cluster has the place of its sharpest line.
std::vector<LineCluster> clustered(std::vector<LineCluster> changes) {
  std::ranges::stable_sort(changes, std::greater(), &LineCluster::sharpness);
  std::vector<LineCluster> clusters;
  for (LineCluster& change : changes) {
    const auto same = std::ranges::find_if(clusters, [&](const LineCluster& known) {
      return may_coincide(known, change) && std::ranges::count(known.lines, change.lines[0]) == 0;
    });
    if (same == clusters.end()) {
      clusters.push_back(std::move(change));
    } else {
      same->size += change.size;
      same->lines.push_back(change.lines[0]);
    }
  }
  return clusters;
}

class HistorySearch {
 public:
  HistorySearch(const RunSeries& runs, Metric metric, const ChangeLimits& limits)
      : runs_(runs), limits_(limits), result_{metric} {
    for (const StoredRun* run : runs) costs_.push_back(log_cost(run->summary, metric));
  }

  SeriesChanges run() && {
    find_line_changes();
    std::vector<LineCluster> sharp = clustered(std::move(sharp_));
    std::ranges::sort(sharp, {}, &LineCluster::at);
    std::vector<double> sizes;
    sizes.reserve(sharp.size());
    for (const LineCluster& cluster : sharp) borders_.push_back(cluster.at);
    for (const LineCluster& cluster : sharp) sizes.push_back(size_by_lines(cluster));
    fit_rest(sizes);
    for (std::size_t i = 0; i < sharp.size(); ++i) sizes[i] = add_sharp_cluster(sharp[i], sharp);
    if (!sharp.empty()) fit_rest(sizes);
    for (const ChangePoint& change : rest_.changes) {
      const auto is_at = [&](const LineCluster& cluster) { return may_coincide(cluster, change); };
      if (change.is_drift || std::ranges::none_of(sharp, is_at)) {
        changes().push_back({change, result_.metric});
      }
    }
    for (const LineCluster& cluster : clustered(std::move(weak_))) add_weak_cluster(cluster);
    if (runs_[0]->summary.serves) add_changes_of_latencies();
    std::ranges::stable_sort(changes(), {}, &HistoryChange::at);
    for (HistoryChange& change : changes()) add_setup(change);
    std::ranges::stable_sort(changes(), {}, &HistoryChange::at);
    for (std::size_t i = 0; i < changes().size(); ++i) choose_runs(i);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::vector<HistoryChange>& changes() { return result_.changes; }
  [[nodiscard]] double min_line_share() const { return kLineShareOfThreshold * limits_.min_size; }

  /// Returns each line's time in those runs that have lines.
  [[nodiscard]] std::map<std::uint64_t, std::vector<double>> line_series(
      const std::vector<std::size_t>& with_lines) const {
    std::map<std::uint64_t, std::vector<double>> all;
    // A line that never takes as long as the least change cannot have one.
    const double least = min_line_share() * 1e9 * std::exp(std::ranges::min(costs_));
    for (const std::size_t i : with_lines) {
      for (const StoredLine& line : runs_[i]->lines) {
        // Beside a log's steps, a trace's idle time is mostly the profiler's own.
        const bool is_of_profiler =
            line.category == Category::kIdle && runs_[i]->summary.basis != Basis::kTrace;
        if (!is_of_profiler && to_double(line.time) >= least) {
          all[line.id].resize(with_lines.size());
        }
      }
    }
    for (std::size_t k = 0; k < with_lines.size(); ++k) {
      for (const StoredLine& line : runs_[with_lines[k]]->lines) {
        if (const auto found = all.find(line.id); found != all.end()) {
          found->second[k] = to_double(line.time);
        }
      }
    }
    return all;
  }

  void find_line_changes() {
    const Run& last = runs_.back()->summary;
    // A server's lines go with its traffic.
    if (result_.metric != Metric::kTime || last.serves ||
        (last.basis != Basis::kTrace && last.basis != Basis::kLog)) {
      return;
    }
    std::vector<std::size_t> with_lines;
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      if (!runs_[i]->lines.empty() && runs_[i]->is_traced == runs_.back()->is_traced) {
        with_lines.push_back(i);
      }
    }
    const auto all = line_series(with_lines);
    const double least = min_line_share() * 1e9 * std::exp(median(costs_).value());
    for (const auto& [id, times] : all) {
      if (std::ranges::max(times) - std::ranges::min(times) < least) continue;
      for (ChangePoint change :
           find_change_points(times, {least, limits_.series * all.size()}).changes) {
        change.at = with_lines[change.at];
        change.earliest = change.earliest == 0 ? 0 : with_lines[change.earliest - 1] + 1;
        change.latest = with_lines[change.latest];
        const bool is_sharp = !change.is_drift && change.sharpness >= kMinSharpness;
        (is_sharp ? sharp_ : weak_).push_back({change, {id}});
      }
    }
  }

  /// Returns the usual time of the runs just before `end`, in nanoseconds.
  [[nodiscard]] double time_before(std::size_t end) const {
    constexpr std::size_t kRuns = 7;
    std::size_t first = end - std::min(end, kRuns);
    for (const std::size_t border : borders_) {
      if (border < end) first = std::max(first, border);
    }
    const std::span<const double> costs =
        std::span(costs_).subspan(first, std::max<std::size_t>(end - first, 1));
    return 1e9 * std::exp(median({costs.begin(), costs.end()}).value());
  }

  /// Returns the logarithm of the ratio that a cluster's lines alone would make.
  [[nodiscard]] double size_by_lines(const LineCluster& cluster) const {
    constexpr double kLargestGain = -0.95;  // since traced lines may be longer than logged steps
    return std::log1p(std::max(cluster.size / time_before(cluster.at), kLargestGain));
  }

  /// `sizes` are of the steps at the borders.
  void fit_rest(const std::vector<double>& sizes) {
    std::vector<double> of_lines(runs_.size());
    for (std::size_t k = 0; k < borders_.size(); ++k) {
      for (std::size_t i = borders_[k]; i < runs_.size(); ++i) of_lines[i] += sizes[k];
    }
    rest_costs_.clear();
    result_.levels.clear();
    for (std::size_t i = 0; i < runs_.size(); ++i) rest_costs_.push_back(costs_[i] - of_lines[i]);
    rest_ = find_change_points(rest_costs_, limits_);
    result_.outliers = rest_.outliers;
    result_.noise = rest_.noise;
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      result_.levels.push_back(rest_.levels[i] + of_lines[i]);
    }
  }

  /// Returns the mean of the rest's costs in these runs, less any drift from `place`; and their
  /// count.
  [[nodiscard]] std::pair<double, double> rest_level(std::size_t first, std::size_t end,
                                                     std::size_t place) const {
    const auto has_place = [&](const ChangePoint& change) {
      return change.is_drift && change.at <= place && place <= change.latest;
    };
    const bool drifts = std::ranges::any_of(rest_.changes, has_place);
    std::vector<double> costs;
    for (std::size_t i = first; i < end; ++i) {
      if (!rest_.outliers[i]) {
        costs.push_back(rest_costs_[i] - (drifts ? rest_.levels[i] - rest_.levels[place] : 0));
      }
    }
    return {mean(costs).value_or(rest_.levels[place]),
            std::max<double>(static_cast<double>(costs.size()), 1)};
  }

  /// Returns its size, with what the total shows beyond its lines.
  double add_sharp_cluster(const LineCluster& cluster, const std::vector<LineCluster>& sharp) {
    std::size_t first = cluster.at - std::min(cluster.at, kMaxRunsOfLevel);
    std::size_t end = std::min(cluster.at + kMaxRunsOfLevel, runs_.size());
    const auto stop_at = [&](const ChangePoint& other) {
      if (other.at < cluster.at) first = std::max(first, other.at);
      if (other.at > cluster.at) end = std::min(end, other.at);
    };
    std::ranges::for_each(sharp, stop_at);
    for (const ChangePoint& other : rest_.changes) {
      if (!other.is_drift && !may_coincide(other, cluster)) stop_at(other);
    }
    const auto [before, count_before] = rest_level(first, cluster.at, cluster.at - 1);
    const auto [after, count_after] = rest_level(cluster.at, end, cluster.at);
    const double error = rest_.noise * std::sqrt(1 / count_before + 1 / count_after);
    HistoryChange change{cluster, result_.metric};
    change.size = size_by_lines(cluster);
    const bool has_rest = std::abs(after - before) > kMinErrorsOfRest * error;
    if (has_rest) change.size += after - before;
    // Time that only moved from one line to another is no change.
    if (std::abs(change.size) < min_line_share()) return change.size;
    const double error_of_means =
        rest_.noise * std::sqrt(2 / std::min({count_before, count_after, kMaxRunsExplained}));
    if (std::abs(change.size) < kMinErrorsOfTotal * error_of_means && !has_rest) {
      change.lines = cluster.lines;
    } else if (rest_.noise > 0) {
      change.sharpness = std::abs(change.size) / rest_.noise;
    }
    return changes().emplace_back(std::move(change)).size;
  }

  [[nodiscard]] bool is_new(const ChangePoint& change) const {
    return std::ranges::none_of(
        result_.changes, [&](const HistoryChange& known) { return may_coincide(known, change); });
  }

  void add_weak_cluster(const LineCluster& cluster) {
    HistoryChange change{cluster, result_.metric, cluster.lines};
    change.size = size_by_lines(cluster);
    const auto is_at = [&](std::size_t border) {
      return cluster.earliest <= border && border <= cluster.latest;
    };
    if (is_new(cluster) && std::ranges::none_of(borders_, is_at) &&
        std::abs(change.size) >= min_line_share()) {
      changes().push_back(std::move(change));
    }
  }

  /// A slower prefill hardly moves a server's throughput.
  void add_changes_of_latencies() {
    constexpr std::array kLatencies{Metric::kTtft, Metric::kTpot};
    for (const Metric metric : kLatencies) {
      std::vector<double> costs;
      for (const StoredRun* run : runs_) {
        if (run->summary.value(metric)) costs.push_back(log_cost(run->summary, metric));
      }
      if (metric == result_.metric || costs.size() < runs_.size()) continue;
      const ChangeLimits limits{limits_.min_size, limits_.series * kLatencies.size()};
      for (const ChangePoint& change : find_change_points(costs, limits).changes) {
        if (is_new(change)) changes().push_back({change, metric});
      }
    }
  }

  /// Whether a value holds for a few runs on each side, as a build's number does not.
  [[nodiscard]] bool lasts(const SetupChange& change, std::size_t at) const {
    const auto text = [&](std::size_t i) { return runs_[i]->summary.text(change.field); };
    return (at < 2 || text(at - 2) == text(at - 1)) &&
           (at + 1 == runs_.size() || text(at + 1) == text(at));
  }

  /// A step is moved to where the machine or a setting changed, if that is within its range.
  void add_setup(HistoryChange& change) const {
    if (change.is_drift) return;
    std::optional<std::size_t> place;
    const auto distance = [&](std::size_t i) {
      return std::max(i, change.at) - std::min(i, change.at);
    };
    for (std::size_t i = std::max<std::size_t>(change.earliest, 1); i <= change.latest; ++i) {
      std::vector<SetupChange> setup = setup_changes(*runs_[i - 1], *runs_[i]);
      std::erase_if(setup, [&](const SetupChange& one) { return !lasts(one, i); });
      if (setup.empty() || (place && distance(*place) <= distance(i))) continue;
      place = i;
      change.setup = std::move(setup);
    }
    change.at = place.value_or(change.at);
  }

  /// Returns up to `count` runs from `start` towards `stop`, without that one.
  [[nodiscard]] RunSeries runs_towards(std::ptrdiff_t start, std::ptrdiff_t stop,
                                       std::size_t count) const {
    RunSeries chosen;
    for (std::ptrdiff_t i = start; i != stop && chosen.size() < count; i += stop > start ? 1 : -1) {
      const auto index = static_cast<std::size_t>(i);
      if (!result_.outliers[index]) chosen.push_back(runs_[index]);
    }
    if (chosen.empty()) chosen.push_back(runs_[static_cast<std::size_t>(start)]);
    return chosen;
  }

  void choose_runs(std::size_t index) {
    HistoryChange& change = changes()[index];
    const auto at = static_cast<std::ptrdiff_t>(change.at);
    auto count =
        static_cast<std::size_t>(std::clamp(kRunsForUnitSharpness / std::pow(change.sharpness, 2),
                                            kMinRunsExplained, kMaxRunsExplained));
    if (change.is_drift) {
      count = std::clamp<std::size_t>((change.latest - change.at) / kDriftPartsPerEnd, 1, count);
      change.before = runs_towards(at, static_cast<std::ptrdiff_t>(change.latest), count);
      change.after = runs_towards(static_cast<std::ptrdiff_t>(change.latest), at, count);
      return;
    }
    std::ptrdiff_t first = 0;
    std::ptrdiff_t end = std::ssize(runs_);
    for (const HistoryChange& other : changes()) {
      const auto place = static_cast<std::ptrdiff_t>(other.at);
      if (place < at) first = std::max(first, place);
      if (place > at) end = std::min(end, place);
    }
    change.before = runs_towards(at - 1, first - 1, count);
    change.after = runs_towards(at, end, count);
  }

  const RunSeries& runs_;
  ChangeLimits limits_;
  SeriesChanges result_;
  std::vector<double> costs_;
  std::vector<LineCluster> sharp_;
  std::vector<LineCluster> weak_;
  std::vector<std::size_t> borders_;  // the places of the sharp clusters
  std::vector<double> rest_costs_;    // without those clusters
  SeriesFit rest_;
};

}  // namespace

double log_cost(const Run& run, Metric metric) {
  const double logarithm = std::log(run.figures.at(metric).value);
  return is_rate(metric) ? -logarithm : logarithm;
}

double figure_of_cost(double log_cost, Metric metric) {
  return std::exp(is_rate(metric) ? -log_cost : log_cost);
}

SeriesChanges find_history_changes(const RunSeries& runs, Metric metric,
                                   const ChangeLimits& limits) {
  return HistorySearch(runs, metric, limits).run();
}

}  // namespace laptime
