#include "laptime/analysis/steps/statistics.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "laptime/analysis/steps/after_trace.h"
#include "laptime/analysis/steps/coverage.h"
#include "laptime/analysis/steps/logged_kinds.h"
#include "laptime/analysis/steps/mfu.h"
#include "laptime/analysis/steps/selection.h"
#include "laptime/analysis/steps/served_steps.h"
#include "laptime/analysis/steps/stability.h"
#include "laptime/analysis/steps/uses.h"
#include "laptime/analysis/steps/weighted_mean.h"
#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// A log of rates alone gets, as its step time, the time that this many tokens take.
constexpr double kTokensPerUntimedStep = 1000;
// Rounding moves a step of fewer ticks of the log's resolution by several percent.
constexpr int kMinTicksPerStep = 20;

void for_each_step(auto& log, auto&& visit) {
  for (auto& rank : log.ranks) {
    for (auto& step : rank.second) visit(step);
  }
}

void drop_untimed(StepLog& log) {
  for (auto& rank : log.ranks) {
    std::erase_if(rank.second, [](const LoggedStep& step) { return !step.duration; });
  }
  std::erase_if(log.ranks, [](const auto& rank) { return rank.second.empty(); });
}

/// Copies each step's loss to the ranks that lack it. In a pipeline only the last stage knows it.
void share_losses(StepLog& log) {
  if (log.ranks.size() < 2) return;
  std::map<std::int64_t, double> losses;
  for_each_step(log, [&](const LoggedStep& step) {
    if (step.loss) losses[step.number] = *step.loss;
  });
  for_each_step(log, [&](LoggedStep& step) {
    if (!step.loss && losses.contains(step.number)) step.loss = losses.at(step.number);
  });
}

void select_rank(StepLog& log, int wanted) {
  std::vector<int> ranks;
  for (const auto& rank : log.ranks) ranks.push_back(rank.first);
  require_rank(log.name, ranks, wanted);
  std::erase_if(log.ranks, [&](const auto& rank) { return rank.first != wanted; });
}

/// Replaces each step by its time in one stage. The step's rates say nothing of the stage, and are
/// dropped.
void select_stage(StepLog& log, const std::string& wanted) {
  std::set<std::string> names;
  log.setting.tflops_per_step.reset();
  for_each_step(log, [&](LoggedStep& step) {
    LoggedStep part{
        .number = step.number, .covers = step.covers, .use = step.use, .restarts = step.restarts};
    for (const auto& [name, time] : step.stages) {
      names.insert(name);
      if (name == wanted || name.ends_with("/" + wanted)) {
        part.duration = part.duration.value_or(0ns) + time;
      }
    }
    step = std::move(part);
  });
  drop_untimed(log);
  if (!log.ranks.empty()) return;
  throw Error(
      fmt::format("{}: has no stage '{}'; it has {}", log.name, wanted, list_of_choices(names)));
}

/// Gives every step a duration, or drops it. Returns whether the log has times of its own, and not
/// only rates.
bool fill_in_durations(StepLog& log) {
  bool timed = false;
  for_each_step(log, [&](const LoggedStep& step) { timed = timed || step.duration; });
  if (!timed) {
    for_each_step(log, [](LoggedStep& step) {
      const double rate = step.tokens_per_second.value_or(0);
      if (!(rate > 0)) return;
      const Nanos time = to_nanos(kTokensPerUntimedStep * to_double(1s) / rate);
      step.duration = std::min(time, kMaxCaptureLength);
    });
    log.warnings.push_back({"no-step-time", "has rates, but neither step times nor timestamps"});
  }
  drop_untimed(log);
  if (log.ranks.empty()) throw Error(log.name + ": its steps have neither a time nor a rate");
  return timed;
}

/// Fills in the mean step of each rank and of the job, and what warm-up cost beyond it.
void add_mean_steps(StepStatistics& stats) {
  WeightedMean over_ranks;
  WeightedMean warmup_excess;
  for (const auto& [rank, steps] : stats.log.ranks) {
    WeightedMean steady;
    WeightedMean warmup;
    double warmup_steps = 0;
    for (const LoggedStep& step : steps) {
      const double time = to_double(step.duration.value());
      const auto covers = static_cast<double>(step.covers);
      if (step.use == LogUse::kSteady) {
        steady.add(time, covers);
      } else if (step.use == LogUse::kWarmup) {
        warmup.add(time, covers);
        warmup_steps += covers;
      }
    }
    const double mean_step = steady.mean().value();
    stats.by_rank[rank] = to_nanos(mean_step);
    over_ranks.add(mean_step, 1);
    if (const auto mean_warmup = warmup.mean()) {
      warmup_excess.add((*mean_warmup - mean_step) * warmup_steps, 1);
    }
  }
  stats.step = to_nanos(over_ranks.mean().value());
  const double excess = warmup_excess.mean().value_or(0);
  if (excess > 0) stats.warmup_excess = to_nanos(excess);
}

/// Returns one sample for each steady step, as a mean over the ranks that logged it.
std::vector<StepSample> steady_samples(const StepLog& log) {
  struct OverRanks {
    WeightedMean time;
    WeightedMean covers;
    std::string kind;
  };
  std::map<std::pair<int, std::int64_t>, OverRanks> by_step;  // by process and number
  for (const auto& [rank, steps] : log.ranks) {
    int process = 0;
    for (const LoggedStep& step : steps) {
      if (step.restarts) ++process;
      if (step.use != LogUse::kSteady) continue;
      OverRanks& sample = by_step[{process, step.number}];
      sample.time.add(to_double(step.duration.value()), 1);
      sample.covers.add(static_cast<double>(step.covers), 1);
      if (sample.kind.empty()) sample.kind = step.kind;
    }
  }
  std::vector<StepSample> samples;
  for (const auto& [key, sample] : by_step) {
    samples.push_back(
        {key.second, sample.time.mean().value(), sample.covers.mean().value(), sample.kind});
  }
  return samples;
}

void select_logged_kind(StepStatistics& stats, const std::string& wanted) {
  std::set<std::string> names;
  for (const GroupTimes& group : stats.kinds.groups) names.insert(group.kind.name);
  std::erase_if(stats.kinds.groups,
                [&](const GroupTimes& group) { return group.kind.name != wanted; });
  for (auto& [rank, steps] : stats.log.ranks) {
    std::erase_if(steps, [&](const LoggedStep& step) { return step.kind != wanted; });
  }
  std::erase_if(stats.log.ranks, [](const auto& rank) {
    return std::ranges::count(rank.second, LogUse::kSteady, &LoggedStep::use) == 0;
  });
  if (stats.log.ranks.empty()) throw_no_such_kind(stats.log.name, wanted, names);
  stats.by_rank.clear();
  add_mean_steps(stats);
  stats.samples = steady_samples(stats.log);
}

/// A mean rate is all the work over all the time, so each step weighs as much as it lasts.
void add_rates(StepStatistics& stats) {
  WeightedMean tflops;
  WeightedMean tokens;
  WeightedMean mfu;
  std::vector<double> between;
  std::map<std::string, double> stages;
  double steady = 0;
  for_each_step(stats.log, [&](const LoggedStep& step) {
    stats.peak_bytes = std::max(stats.peak_bytes, step.peak_bytes);
    if (step.use != LogUse::kSteady) return;
    const double weight =
        std::max(to_double(step.duration.value()), 1.0) * static_cast<double>(step.covers);
    tflops.add(step.tflops, weight);
    tokens.add(step.tokens_per_second, weight);
    mfu.add(step.mfu, weight);
    if (step.before) between.push_back(to_double(*step.before));
    for (const auto& [name, time] : step.stages) stages[name] += to_double(time);
    ++steady;
  });
  stats.tflops = tflops.mean();
  stats.tokens_per_second = tokens.mean();
  stats.mfu = mfu.mean();
  if (!between.empty()) {
    stats.between = to_nanos(mean(between).value());
    stats.usual_between = to_nanos(median(between).value());
  }
  for (const auto& [name, time] : stages) stats.stages[name] = to_nanos(time / steady);
}

void warn_of_suspect_steps(StepStatistics& stats) {
  StepLog& log = stats.log;
  if (stats.timed && stats.step < kMinTicksPerStep * log.resolution) {
    log.warnings.push_back(
        {"rounded-times",
         "its times are rounded to " + format_time(log.resolution) + ", which is much of a step"});
  }
  std::optional<std::int64_t> diverged;
  for_each_step(log, [&](const LoggedStep& step) {
    if (step.loss && !std::isfinite(*step.loss)) {
      diverged = std::min(diverged.value_or(step.number), step.number);
    }
  });
  if (diverged) {
    log.warnings.push_back(
        {"loss-not-finite", fmt::format("the loss is not finite in step {}; arithmetic on such "
                                        "values may run at another speed",
                                        *diverged)});
  }
}

}  // namespace

StepStatistics step_statistics(StepLog log, const StatisticsOptions& options,
                               const DeviceTable& devices) {
  // The reader's warnings already begin with a file's name. New ones get the log's name below.
  Warnings warnings = std::exchange(log.warnings, {});
  LoggedConfig setting = options.setting;
  setting.fill_from(log.setting);
  log.setting = setting;
  const bool is_trace = log.format == kTraceSteps;
  share_losses(log);
  if (options.selection.rank && !is_trace) select_rank(log, *options.selection.rank);
  if (options.selection.stage && !is_trace) select_stage(log, *options.selection.stage);
  StepStatistics stats{std::move(log), options.selection.stage};
  stats.timed = fill_in_durations(stats.log);
  // A trace's steps already have their uses.
  if (!is_trace) {
    add_gaps_to_served_steps(stats.log);
    admit_steps_after_trace(stats.log);
    for (auto& [rank, steps] : stats.log.ranks) {
      assign_log_uses(steps, options.skip, stats.log.warnings);
    }
  }
  add_mean_steps(stats);
  stats.samples = steady_samples(stats.log);
  add_logged_kinds(stats);
  if (options.selection.kind && !is_trace) select_logged_kind(stats, *options.selection.kind);
  add_stability(stats);
  add_rates(stats);
  stats.coverage = coverage_of(stats, options.skip.has_value());
  add_mfu(stats, options.setting, devices);
  warn_of_suspect_steps(stats);
  for (const Warning& warning : stats.log.warnings) {
    warnings.push_back({warning.code, stats.log.name + ": " + warning.message});
  }
  stats.log.warnings = std::move(warnings);
  return stats;
}

}  // namespace laptime
