#include "laptime/analysis/steps/after_trace.h"

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// The profiler's cost shows if it adds this share to the usual step.
constexpr double kMinCostAfterTrace = 0.02;
// A step that takes this many times the usual one did other work, and is no noise.
constexpr double kMinRareStepFactor = 3;
// The first of the steps after a trace show its cost. Later ones have slowed down if they take this
// many times as long, which is more than a host's pace wanders.
constexpr std::size_t kStepsThatShowCost = 50;
constexpr double kMinSlowingFactor = 1.25;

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

double slowing_time(const std::vector<double>& times) {
  const auto first_count = static_cast<std::ptrdiff_t>(std::min(times.size(), kStepsThatShowCost));
  const double at_first = median({times.begin(), times.begin() + first_count}).value();
  const double usual = median(times).value();
  return usual > kMinSlowingFactor * at_first ? usual - at_first : 0;
}

}  // namespace

void admit_steps_after_trace(StepLog& log) {
  if (!log.is_of_hook() || log.leaves_out_after_trace) return;
  TimesByMark before;
  TimesByMark after;
  for (const auto& [rank, steps] : log.ranks) {
    add_times(steps, LogUse::kSteady, before);
    add_times(steps, LogUse::kAfterTrace, after);
  }
  if (after.empty()) return;
  double time_before = 0;
  double time_after = 0;
  for (const auto& [mark, times] : before) {
    if (!after.contains(mark)) continue;
    const auto count = static_cast<double>(times.size());
    time_before += count * median(times).value();
    time_after += count * median(after.at(mark)).value();
  }
  log.leaves_out_after_trace = time_after > (1 + kMinCostAfterTrace) * time_before;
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
  return std::max(rare_time(after[""]) - rare_time(before[""]), 0.0) + slowing_time(after[""]);
}

}  // namespace laptime
