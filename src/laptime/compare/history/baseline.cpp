#include "laptime/compare/history/baseline.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/io/output.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/history/change_pair.h"
#include "laptime/compare/prepare.h"
#include "laptime/ingest/numbering.h"
#include "laptime/model/record/repeats.h"

namespace laptime {
namespace {

// More runs would add little beside the new run's own noise, and each is read again.
constexpr std::size_t kMaxBaselineRuns = 16;
// While a series drifts, only its last few runs are at its present level.
constexpr std::size_t kMaxBaselineRunsInDrift = 4;
// Fewer runs than this show no noise.
constexpr std::size_t kMinRunsForNoise = 3;
constexpr std::size_t kMaxSeriesNamed = 6;

bool is_history(const RunSeries& runs) {
  const auto has_other_commit = [&](const StoredRun* run) {
    return !run->commit.empty() && !runs[0]->commit.empty() && run->commit != runs[0]->commit;
  };
  return runs.size() >= kMinRunsOfHistory || std::ranges::any_of(runs, has_other_commit);
}

/// Returns the index of B's group. Throws unless there is just one.
std::size_t group_of(const History& history, const std::string& name, const StoredRun& b) {
  const std::vector<std::size_t> like = series_like(b, history.groups());
  if (like.size() == 1) return like[0];
  std::vector<std::string> words;
  if (like.empty()) {
    const Run& last = history.groups().back().back()->summary;
    for (const std::string& field : workload_differences(last, b.summary)) {
      words.push_back(
          fmt::format("{} {}, and not {}", field, b.summary.text(field), last.text(field)));
    }
    throw Error(fmt::format("{}: holds no run of the workload of {}{}{}", name, b.name,
                            words.empty() ? "" : ", which has ", join(words, "; ")));
  }
  const std::vector<std::string> names = name_series(history.groups());
  for (const std::size_t i : like) words.push_back(names[i]);
  throw Error(fmt::format(
      "{}: could be a run of {} series in {}; give the files of one, as a pattern in quotes: {}",
      b.name, like.size(), name, list_in_words(words, kMaxSeriesNamed)));
}

/// Removes the runs that are marked, unless all are.
void leave_out(const std::vector<bool>& marked, RunSeries& runs) {
  if (std::ranges::count(marked, false) == 0) return;
  RunSeries kept;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!marked[i]) kept.push_back(runs[i]);
  }
  runs = std::move(kept);
}

/// Among the last `count` runs, finds the last that differs least from B in the kinds of set-up up
/// to `last_kind`, and removes those after it.
void cut_after_last_alike(const StoredRun& b, SetupKind last_kind, std::size_t count,
                          RunSeries& runs) {
  const auto distance = [&](const StoredRun* run) {
    std::array<int, kNames<SetupKind>.size()> differences{};
    for (const SetupChange& change : setup_changes(*run, b)) {
      if (change.kind <= last_kind) ++differences.at(static_cast<std::size_t>(change.kind));
    }
    return differences;
  };
  const auto end = runs.rbegin() + static_cast<std::ptrdiff_t>(std::min(count, runs.size()));
  runs.erase(std::ranges::min_element(runs.rbegin(), end, {}, distance).base(), runs.end());
}

/// Returns the runs of the main line up to where B's branch forked, and up to the last that was set
/// up as B is. B itself, and trials with uncommitted code, are not among them.
RunSeries runs_before(const CommitGraph& graph, RunSeries runs, const StoredRun& b) {
  std::erase_if(runs, [&](const StoredRun* run) {
    return is_same_file(run->summary.source, b.summary.source);
  });
  if (runs.empty()) throw Error(b.name + ": is the only run of its workload in the history");
  std::vector<bool> is_trial;
  for (const StoredRun* run : runs) {
    is_trial.push_back(run->summary.records &&
                       run->summary.records->typical().environment.uncommitted == true);
  }
  if (2 * std::ranges::count(is_trial, true) < std::ssize(runs)) leave_out(is_trial, runs);
  leave_out(graph.on_other_branches(runs), runs);
  leave_out(graph.not_leading_to(b.commit, runs), runs);
  cut_after_last_alike(b, SetupKind::kMachine, runs.size(), runs);
  // A version or a setting that has lasted is the project's, and B answers for going back on it.
  cut_after_last_alike(b, SetupKind::kSetting, kMinRunsForChange / 2, runs);
  return runs;
}

/// The last runs may be at a new level that is too young to be called a change. That level counts
/// if they are faster, which no disturbance makes them, or if their machine is new.
std::size_t count_newly_changed(const HistorySeries& series) {
  std::size_t first = series.runs.size();
  while (first > 1 && series.outliers[first - 1]) --first;
  for (; first < series.runs.size(); ++first) {
    const std::vector<SetupChange> setup =
        setup_changes(*series.runs[first - 1], *series.runs[first]);
    const bool has_new_machine = !setup.empty() && setup[0].kind != SetupKind::kSetting;
    const auto is_faster = [&](const StoredRun* run) {
      return log_cost(run->summary, series.metric) < series.levels.back();
    };
    if (has_new_machine || std::ranges::all_of(std::span(series.runs).subspan(first), is_faster)) {
      break;
    }
  }
  return series.runs.size() - first;
}

/// Returns the runs that are at the series' present level, the newest first.
RunSeries present_runs(const HistorySeries& series) {
  const RunSeries& runs = series.runs;
  if (const std::size_t count = count_newly_changed(series); count > 0) {
    return {runs.rbegin(), runs.rbegin() + static_cast<std::ptrdiff_t>(count)};
  }
  std::size_t first = 0;
  for (const HistoryChange& change : series.changes) {
    first =
        std::max(first, change.is_drift ? change.latest + 1 - kMaxBaselineRunsInDrift : change.at);
  }
  RunSeries present;
  for (std::size_t i = runs.size(); i-- > first && present.size() < kMaxBaselineRuns;) {
    if (!series.outliers[i]) present.push_back(runs[i]);
  }
  if (present.empty()) present.push_back(runs.back());
  return present;
}

/// Gives B's figures the noise that A's show between runs.
void lend_errors(const Run& a, double factor, Run& b) {
  for (auto& [metric, figure] : b.figures) {
    const auto found = a.figures.find(metric);
    if (a.runs < kMinRunsForNoise || found == a.figures.end() || !found->second.error) continue;
    const Figure& in_a = found->second;
    figure.error =
        factor * in_a.error.value_or(0) * std::sqrt(in_a.count) * figure.value / in_a.value;
    figure.count = in_a.count;
  }
  if (a.runs >= kMinRunsForNoise && a.value(Metric::kTime) && b.value(Metric::kTime)) {
    b.has_learned_noise = true;
  }
}

/// For the series' own figure, all its runs show the noise, and not only A's.
void set_learned_noise(const HistorySeries& series, double factor, Run& run) {
  if (!run.value(series.metric)) return;
  Figure& figure = run.figures.at(series.metric);
  figure.error = factor * series.noise * figure.value;
  figure.count = static_cast<double>(std::ranges::count(series.outliers, false));
  run.has_learned_noise = true;
}

void add_noise(const HistorySeries& series, std::size_t runs_in_a, Run& a, Run& b) {
  // The history's runs may each be a mean over more repeats than B has.
  const double repeats =
      static_cast<double>(series.runs.back()->summary.runs) / static_cast<double>(b.runs);
  const double factor = std::sqrt(std::max(repeats, 1.0));
  const Basis basis = a.basis;
  const auto add = [&](Run& in_a, Run& in_b) {
    lend_errors(in_a, factor, in_b);
    in_a.has_learned_noise = in_b.has_learned_noise;
    if (in_a.basis != basis) return;
    set_learned_noise(series, 1 / std::sqrt(static_cast<double>(runs_in_a)), in_a);
    set_learned_noise(series, factor, in_b);
  };
  for (Run& way : b.alternatives) {
    const auto same = std::ranges::find(a.alternatives, way.basis, &Run::basis);
    if (same != a.alternatives.end()) add(*same, way);
    if (a.alternatives.empty() && way.basis == basis) set_learned_noise(series, factor, way);
  }
  if (a.recorded_results && b.recorded_results &&
      a.recorded_results->means.size() == b.recorded_results->means.size()) {
    RecordedResults results = *b.recorded_results;
    for (std::size_t i = 0; i < results.means.size(); ++i) {
      lend_errors(a.recorded_results->means[i], factor, results.means[i]);
    }
    b.recorded_results = std::make_shared<const RecordedResults>(std::move(results));
    for (Run& way : b.alternatives) way.recorded_results = b.recorded_results;
  }
  add(a, b);
  for (Run* run : {&a, &b}) {
    if (!run->before_trace) continue;
    Run earlier = *run->before_trace;
    set_learned_noise(series, run == &a ? 1 / std::sqrt(static_cast<double>(runs_in_a)) : factor,
                      earlier);
    run->before_trace = std::make_shared<const Run>(std::move(earlier));
  }
}

/// A change beyond the limit was let through on purpose, and one of the machine is nobody's doing.
/// Either sets a new start.
double losses_within_limit(const HistorySeries& series, double limit) {
  double since = 0;
  double most = 0;
  for (auto change = series.changes.rbegin(); change != series.changes.rend(); ++change) {
    if (change->metric != series.metric) continue;
    if (!change->setup.empty() || (!change->is_drift && change->ratio() > 1 + limit)) break;
    since += change->size;
    most = std::max(most, since);
  }
  return std::exp(most);
}

/// Small losses add up. A run that adds to them fails once they are over the limit together.
void check_earlier_losses(const Comparison& comparison, double earlier_losses, Gate& gate) {
  const double ratio = comparison.ratio.value_or(1);
  if (!gate.passed() || earlier_losses == 1 || earlier_losses * ratio <= 1 + gate.limit) return;
  const std::string losses = fmt::format("smaller losses in the history, of {} together",
                                         format_percent(earlier_losses - 1));
  if (comparison.verdict == Verdict::kSlower) {
    gate.failures.push_back(fmt::format("B adds {} to {}, and that is more than {}",
                                        format_percent(ratio - 1), losses, gate.allowed()));
  } else {
    gate.caveats.push_back("it keeps " + losses);
  }
}

}  // namespace

bool may_be_history(const Run& run) {
  if (!run.job || run.records || run.job->profile.ranks.size() < kMinRunsOfHistory) return false;
  const auto is_named_rank = [](const RankProfile& rank) {
    return rank.rank_source == RankSource::kTrace || rank_in_path(rank.source);
  };
  const auto is_collective = [](const Line& line) { return line.key.category == Category::kComm; };
  return std::ranges::none_of(run.job->profile.ranks, is_named_rank) &&
         std::ranges::none_of(run.job->ledger.lines, is_collective);
}

std::optional<HistoryPair> compare_with_history(const History& history, const std::string& name,
                                                Run b, CompareOptions options,
                                                std::optional<double> fail_above) {
  if (std::ranges::none_of(history.groups(), is_history)) return std::nullopt;
  StoredRun stored = summarise_run(b);
  if (stored.commit.empty()) stored.commit = history.graph().commit_in_name(stored.name);
  std::vector<Run> prepared{stored.summary};
  prepare_runs(prepared, {});
  stored.summary.facts = prepared[0].facts;
  const std::size_t group = group_of(history, name, stored);
  const HistorySeries series = history.series_of(
      runs_before(history.graph(), history.groups()[group], stored), kDefaultHistoryThreshold, 1);

  const RunSeries present = present_runs(series);
  Baseline baseline{.series = name_series(history.groups())[group], .runs = series.runs.size()};
  for (const StoredRun* run : present) baseline.names.push_back(run->name);
  Run a = mean_of_stored(present, name);
  if (series.runs.size() >= kMinRunsForNoise) {
    baseline.noise = series.noise;
    add_noise(series, present.size(), a, b);
    // The usual threshold stands for the noise between processes, which is known here.
    if (options.verdict.threshold == kDefaultThreshold) {
      const double margin = t_quantile(static_cast<double>(series.runs.size() - 1), 0.025).value() *
                            series.noise * std::sqrt(1 + 1 / static_cast<double>(present.size()));
      const double threshold = std::clamp(margin, kDefaultHistoryThreshold,
                                          std::max(kDefaultThreshold, fail_above.value_or(0)));
      options.verdict.threshold = std::round(threshold * 1000) / 1000;
    }
  }
  RunPair pair = compare_pair(std::move(a), std::move(b), options, fail_above);
  if (pair.gate) {
    if (count_newly_changed(series) == 0) {
      baseline.earlier_losses = losses_within_limit(series, pair.gate->limit);
    }
    check_earlier_losses(pair.comparison, baseline.earlier_losses, *pair.gate);
  }
  return HistoryPair{std::move(pair), std::move(baseline)};
}

}  // namespace laptime
