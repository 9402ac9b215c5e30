#include "laptime/compare/history/history.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/metric.h"
#include "laptime/compare/prepare.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {
namespace {

constexpr std::size_t kMaxLeftOutNamed = 3;
// --threshold 0 would make a change of every rounding.
constexpr double kLeastHistoryThreshold = 1e-5;

}  // namespace

History::History(Store store, const CompareOptions& options)
    : runs_(std::move(store.runs)),
      graph_(runs_),
      order_(graph_.sort(runs_)),
      warnings_(std::move(store.warnings)),
      options_(options) {
  prepare();
  RunSeries usable;
  std::vector<std::string> left_out;
  // Where most logs end in an error, that is how they are stopped, as at a time limit.
  const auto has_crashed = [](const StoredRun& run) {
    return run.summary.steps && !run.summary.steps->log.last_error.empty();
  };
  const bool are_crashes_usual = 2 * std::ranges::count_if(runs_, has_crashed) > std::ssize(runs_);
  for (const StoredRun& run : runs_) {
    const Run& summary = run.summary;
    if (summary.valid() && (are_crashes_usual || !has_crashed(run)) &&
        choose_metric(summary, {&summary}, {}) &&
        (!options.metric || summary.value(*options.metric))) {
      usable.push_back(&run);
    } else {
      left_out.push_back(run.name);
    }
  }
  if (!left_out.empty()) {
    const std::string figure = options.metric ? std::string(name_of(*options.metric)) : "time";
    warnings_.push_back({"run-left-out", fmt::format("left out {} that failed, or gave no {}: {}",
                                                     count_of(left_out.size(), "run"), figure,
                                                     list_in_words(left_out, kMaxLeftOutNamed))});
  }
  groups_ = split_into_series(usable);
}

void History::prepare() {
  std::vector<Run> summaries;
  summaries.reserve(runs_.size());
  for (const StoredRun& run : runs_) summaries.push_back(run.summary);
  prepare_runs(summaries, options_);
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    // A row keeps the name that it has in every file.
    summaries[i].name = runs_[i].summary.name;
    runs_[i].summary = std::move(summaries[i]);
  }
}

HistorySeries History::series_of(RunSeries runs, double threshold, std::size_t watched) const {
  std::vector<const Run*> summaries;
  for (const StoredRun* run : runs) summaries.push_back(&run->summary);
  const Run& last = *summaries.back();
  Metric metric = choose_metric(last, summaries, options_).value();
  // At a set rate of arrivals, throughput moves only once the server cannot keep up.
  const bool is_open_loop =
      last.serves && last.number("request_rate") && all_have(summaries, Metric::kTime);
  if (!options_.metric && is_open_loop) metric = Metric::kTime;
  std::erase_if(runs, [&](const StoredRun* run) { return !run->summary.value(metric); });
  const ChangeLimits limits{std::log1p(std::max(threshold, kLeastHistoryThreshold)), watched};
  return {find_history_changes(runs, metric, limits), "", runs};
}

std::vector<HistorySeries> History::series(double threshold) const {
  if (groups_.empty()) throw Error("no run has a time to follow: " + warnings_.back().message);
  const std::vector<std::string> names = name_series(groups_);
  std::vector<HistorySeries> all;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    const std::vector<bool> is_on_branch = graph_.on_other_branches(groups_[i]);
    RunSeries runs;
    for (std::size_t k = 0; k < groups_[i].size(); ++k) {
      if (!is_on_branch[k]) runs.push_back(groups_[i][k]);
    }
    all.push_back(series_of(std::move(runs), threshold, groups_.size()));
    all.back().name = names[i];
  }
  return all;
}

}  // namespace laptime
