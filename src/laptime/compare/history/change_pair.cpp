#include "laptime/compare/history/change_pair.h"

#include <fmt/format.h>

#include "laptime/base/statistics.h"
#include "laptime/ingest/mean_runs.h"
#include "laptime/ingest/step_runs.h"

namespace laptime {
namespace {

// The diff's own threshold is this share of the change, so that it takes that for one.
constexpr double kThresholdShareOfChange = 0.25;

std::string name_of_side(const RunSeries& runs) {
  if (runs.size() == 1) return runs[0]->name;
  return fmt::format("{} and {} more", runs[0]->name, runs.size() - 1);
}

/// Makes the job's step that of its lines, and its repeats those of the changed lines alone.
Run run_of_lines(Job job, const RunSeries& runs, const std::vector<std::uint64_t>& changed) {
  std::vector<double> times;
  for (const StoredRun* run : runs) {
    if (!run->is_traced) continue;
    Nanos time{};
    for (const StoredLine& line : run->lines) {
      if (std::ranges::count(changed, line.id) > 0) time += line.time;
    }
    times.push_back(to_double(time));
  }
  Nanos step{};
  for (const Line& line : job.ledger.lines) step += line.time;
  const double rest = to_double(step) - mean(times).value();
  for (double& time : times) time += rest;
  for (double& sample : job.samples) sample += to_double(step - job.ledger.step);
  job.coverage.slowest_rank += to_double(step - job.ledger.step);
  job.ledger.step = step;
  if (times.size() > 1) job.repeats = std::move(times);
  return run_of(std::move(job), {});
}

/// The noise of the other lines would bury the change, so B gets A's times for those.
void hold_other_lines(const HistoryChange& change, Run& a, Run& b) {
  const auto has_changed = [&](const Line& line) {
    return std::ranges::count(change.lines, stored_line_id(line.key)) > 0;
  };
  Job after = *b.job;
  std::erase_if(after.ledger.lines, std::not_fn(has_changed));
  std::ranges::copy_if(a.job->ledger.lines, std::back_inserter(after.ledger.lines),
                       std::not_fn(has_changed));
  std::ranges::stable_sort(after.ledger.lines, std::greater(), &Line::time);
  after.ledger.modules = a.job->ledger.modules;
  b = run_of_lines(std::move(after), change.after, change.lines);
  a = run_of_lines(*a.job, change.before, change.lines);
}

}  // namespace

Run mean_of_stored(const RunSeries& runs, const std::string& name) {
  std::vector<Run> whole;
  for (const StoredRun* run : runs) whole.push_back(run->read_whole());
  return mean_of_whole_runs(whole, name);
}

RunPair pair_of(const HistoryChange& change, const CompareOptions& options) {
  Run a = mean_of_stored(change.before, name_of_side(change.before));
  Run b = mean_of_stored(change.after, name_of_side(change.after));
  // Several kinds of step have a ledger each, which a line's history does not tell apart.
  if (!change.lines.empty() && a.job && b.job && !judge(*a.job, *b.job).kinds) {
    hold_other_lines(change, a, b);
  }
  CompareOptions of_change{.metric = change.metric, .verdict = options.verdict};
  if (change.metric == a.headline) of_change.metric.reset();
  of_change.verdict.threshold =
      kThresholdShareOfChange * std::min(std::abs(change.size), kDefaultThreshold);
  RunPair pair = compare_pair(std::move(a), std::move(b), of_change);
  Comparison& comparison = pair.comparison;
  if (comparison.ratio && (*comparison.ratio > 1) == (change.size > 0)) {
    comparison.verdict = change.size > 0 ? Verdict::kSlower : Verdict::kFaster;
    if (std::optional<Judgement>& steps = comparison.of_steps) {
      steps->verdict = comparison.verdict;
      steps->is_noisy = steps->is_noise_of_host = false;
    }
  }
  return pair;
}

}  // namespace laptime
