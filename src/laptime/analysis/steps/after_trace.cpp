#include "laptime/analysis/steps/after_trace.h"

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// The profiler's cost shows if it adds this share to the usual step.
constexpr double kMinCostAfterTrace = 0.02;
// A step that takes this many times the usual one did other work, and is no noise.
constexpr double kMinRareStepFactor = 3;

/// A server's steps compare only with those of the same mark.
using TimesByMark = std::map<std::string, std::vector<double>>;

void add_times(std::span<const LoggedStep> steps, LogUse use, TimesByMark& times) {
  for (const LoggedStep& step : steps) {
    if (step.use == use) times[step.mark].push_back(to_double(step.duration.value()));
  }
}

/// Returns what rare slow steps add to the mean step.
double rare_time(const std::vector<double>& times) {
  const double usual = median(times).value();
  double excess = 0;
  for (const double time : times) {
    if (time > kMinRareStepFactor * usual) excess += time - usual;
  }
  return excess / static_cast<double>(times.size());
}

}  // namespace

void admit_steps_after_trace(StepLog& log) {
  if (!log.is_of_hook()) return;
  TimesByMark before;
  TimesByMark after;
  for (const auto& [rank, steps] : log.ranks) {
    add_times(steps, LogUse::kSteady, before);
    add_times(steps, LogUse::kAfterTrace, after);
  }
  if (after.empty()) return;
  double time_before = 0;
  double time_after = 0;
  double time_at_end = 0;
  for (const auto& [mark, times] : before) {
    if (!after.contains(mark)) continue;
    const auto count = static_cast<double>(times.size());
    time_before += count * median(times).value();
    const std::vector<double>& later = after.at(mark);
    time_after += count * median(later).value();
    time_at_end += count * median({later.begin() + std::ssize(later) / 2, later.end()}).value();
  }
  if (time_before > 0) log.after_trace_factor = std::max(time_after, time_at_end) / time_before;
  if (time_after > (1 + kMinCostAfterTrace) * time_before) log.leaves_out_after_trace = true;
  if (log.leaves_out_after_trace) return;
  log.counts_after_trace = true;
  for (auto& [rank, steps] : log.ranks) {
    for (LoggedStep& step : steps) {
      if (step.use == LogUse::kAfterTrace) step.use = LogUse::kSteady;
    }
  }
}

double time_hidden_after_trace(std::span<const LoggedStep> steps) {
  TimesByMark before;
  TimesByMark after;
  add_times(steps, LogUse::kSteady, before);
  add_times(steps, LogUse::kAfterTrace, after);
  // A server's steps vary with its traffic, so only those with no mark tell anything.
  if (!before.contains("") || !after.contains("")) return 0;
  return std::max(rare_time(after[""]) - rare_time(before[""]), 0.0);
}

}  // namespace laptime
