#include "laptime/analysis/steps/statistics.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "laptime/analysis/steps/mfu.h"
#include "laptime/analysis/steps/stability.h"
#include "laptime/analysis/steps/uses.h"
#include "laptime/analysis/steps/weighted_mean.h"
#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr double kSecond = 1e9;
constexpr double kTokensInUnit = 1000;
constexpr int kFewestTicks = 20;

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

/// In a pipeline only the last stage knows the loss.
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
  std::erase_if(log.ranks, [&](const auto& rank) { return rank.first != wanted; });
  if (!log.ranks.empty()) return;
  throw Error(fmt::format("{}: has no rank {}, only {}", log.name, wanted, ranges_text(ranks)));
}

/// The stage then stands for the step, whose rates say nothing of it.
void select_stage(StepLog& log, const std::string& wanted) {
  std::set<std::string> names;
  log.setting.tflops_per_step.reset();
  for_each_step(log, [&](LoggedStep& step) {
    LoggedStep part{
        .number = step.number, .covers = step.covers, .use = step.use, .restarts = step.restarts};
    for (const auto& [name, time] : step.stages) {
      names.insert("'" + name + "'");
      if (name == wanted || name.ends_with("/" + wanted)) {
        part.duration = part.duration.value_or(0ns) + time;
      }
    }
    step = std::move(part);
  });
  drop_untimed(log);
  if (!log.ranks.empty()) return;
  throw Error(
      fmt::format("{}: has no stage '{}'; it has {}", log.name, wanted,
                  names.empty() ? "none" : list_in_words({names.begin(), names.end()}, 12)));
}

/// Gives whether the log has times of its own.
bool settle_durations(StepLog& log) {
  bool timed = false;
  for_each_step(log, [&](const LoggedStep& step) { timed = timed || step.duration; });
  for_each_step(log, [&](LoggedStep& step) {
    if (timed || !(step.tokens_per_second > 0)) return;
    step.duration =
        std::min(to_nanos(kTokensInUnit * kSecond / *step.tokens_per_second), kLongestCapture);
  });
  drop_untimed(log);
  if (log.ranks.empty()) throw Error(log.name + ": its steps have neither a time nor a rate");
  if (!timed) {
    log.warnings.push_back({"no-step-time", "has rates, but neither step times nor timestamps"});
  }
  return timed;
}

void add_times(StepStatistics& stats) {
  WeightedMean job;
  WeightedMean excess;
  struct OverRanks {
    WeightedMean time;
    WeightedMean covers;
  };
  std::map<std::pair<int, std::int64_t>, OverRanks> by_step;  // by process and number
  for (const auto& [rank, steps] : stats.log.ranks) {
    WeightedMean own;
    WeightedMean warmup;
    double warmup_steps = 0;
    int process = 0;
    for (const LoggedStep& step : steps) {
      const auto covers = static_cast<double>(step.covers);
      process += step.restarts ? 1 : 0;
      if (step.use == LogUse::kWarmup) {
        warmup.add(to_double(*step.duration), covers);
        warmup_steps += covers;
      }
      if (step.use != LogUse::kSteady) continue;
      own.add(to_double(*step.duration), covers);
      OverRanks& sample = by_step[{process, step.number}];
      sample.time.add(to_double(*step.duration), 1);
      sample.covers.add(covers, 1);
    }
    stats.by_rank[rank] = *own.time();
    job.add(own.value(), 1);
    if (warmup.value()) excess.add((*warmup.value() - *own.value()) * warmup_steps, 1);
  }
  stats.step = *job.time();
  if (excess.value() > 0) stats.warmup_excess = excess.time();
  for (const auto& [key, sample] : by_step) {
    stats.samples.push_back(
        {key.second, sample.time.value().value_or(0), sample.covers.value().value_or(1)});
  }
}

void add_coverage(StepStatistics& stats, bool is_skipped) {
  const StepLog& log = stats.log;
  Coverage& coverage = stats.coverage = {.ranks = log.ranks.size(),
                                         .devices = log.setting.devices.value_or(0),
                                         .between = to_double(stats.between.value_or(0ns)),
                                         .last_error = log.last_error};
  for (const auto& [rank, steps] : log.ranks) {
    coverage.slowest_rank = std::max(coverage.slowest_rank, to_double(stats.by_rank.at(rank)));
    LeftOutStep left;
    double& own_steps = coverage.steps_by_rank.emplace_back();
    for (const LoggedStep& step : steps) {
      own_steps += static_cast<double>(step.covers);
      if (step.restarts) left = {.process = left.process + 1};
      left.weight = static_cast<double>(step.covers) / static_cast<double>(log.ranks.size());
      if (step.use == LogUse::kSteady) {
        coverage.counted += left.weight;
        continue;
      }
      const bool is_warmup = step.use == LogUse::kWarmup;
      left.reason = is_warmup ? LeftOutFor::kWarmup : LeftOutFor::kProfiler;
      if (step.use == LogUse::kEarlierRun) left.reason = LeftOutFor::kEarlierRun;
      left.time = to_double(*step.duration);
      left.is_explained = is_warmup && is_skipped;
      left.is_mean = step.covers > 1;
      coverage.left_out.push_back(left);
      if (is_warmup) ++left.place;
    }
    coverage.processes = std::max(coverage.processes, left.process + 1);
  }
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
        std::max(to_double(*step.duration), 1.0) * static_cast<double>(step.covers);
    tflops.add(step.tflops, weight);
    tokens.add(step.tokens_per_second, weight);
    mfu.add(step.mfu, weight);
    if (step.before) between.push_back(to_double(*step.before));
    for (const auto& [name, time] : step.stages) stages[name] += to_double(time);
    ++steady;
  });
  stats.tflops = tflops.value();
  stats.tokens_per_second = tokens.value();
  stats.mfu = mfu.value();
  if (!between.empty()) {
    stats.between = to_nanos(*mean(between));
    stats.usual_between = to_nanos(*median(between));
  }
  for (const auto& [name, time] : stages) stats.stages[name] = to_nanos(time / steady);
}

void check_steps(StepStatistics& stats) {
  StepLog& log = stats.log;
  if (stats.timed && stats.step < kFewestTicks * log.resolution) {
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
  // Those that it came with already begin with a file's name.
  Warnings earlier = std::exchange(log.warnings, {});
  LogSetting setting = options.setting;
  setting.fill_from(log.setting);
  log.setting = setting;
  const bool is_trace = log.format == kTraceSteps;
  share_losses(log);
  if (options.selection.rank && !is_trace) select_rank(log, *options.selection.rank);
  if (options.selection.stage && !is_trace) select_stage(log, *options.selection.stage);
  StepStatistics stats{std::move(log), options.selection.stage};
  stats.timed = settle_durations(stats.log);
  for (auto& rank : stats.log.ranks) {
    if (!is_trace) assign_log_uses(rank.second, options.skip, stats.log.warnings);
  }
  add_times(stats);
  add_stability(stats);
  add_rates(stats);
  if (stats.log.traced) {
    stats.coverage = *stats.log.traced;
  } else {
    add_coverage(stats, options.skip.has_value());
  }
  add_mfu(stats, options.setting, devices);
  check_steps(stats);
  for (const Warning& warning : stats.log.warnings) {
    earlier.push_back({warning.code, stats.log.name + ": " + warning.message});
  }
  stats.log.warnings = std::move(earlier);
  return stats;
}

}  // namespace laptime
