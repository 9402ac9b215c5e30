#include "laptime/readers/logs/other_runs.h"

#include <fmt/format.h>

#include <algorithm>

#include "laptime/base/statistics.h"
#include "laptime/base/units.h"

namespace laptime::logs {
namespace {

// Ranks that time the same steps may start and stop their timers at different points in them.
constexpr double kMaxRatioInSameSteps = 1.5;
// Ranks with no step in common are one run only if their speed is the same, as after a restart.
constexpr double kMaxRatioInOtherSteps = 1.1;
// A single time may be all warm-up, which differs between ranks.
constexpr std::size_t kMinTimesToCompare = 2;

using TimesByStep = std::map<std::int64_t, double>;

TimesByStep times_by_step(const std::vector<LoggedStep>& steps) {
  TimesByStep times;
  for (const LoggedStep& step : steps) {
    if (step.duration) times[step.number] = to_double(*step.duration);
  }
  return times;
}

std::vector<double> all_times(const TimesByStep& steps) {
  std::vector<double> times;
  for (const auto& [number, time] : steps) times.push_back(time);
  return times;
}

/// Returns the times of those of `steps` that `other` has too.
std::vector<double> times_of_shared_steps(const TimesByStep& steps, const TimesByStep& other) {
  std::vector<double> times;
  for (const auto& [number, time] : steps) {
    if (other.contains(number)) times.push_back(time);
  }
  return times;
}

bool medians_differ(const std::vector<double>& a, const std::vector<double>& b, double max_ratio) {
  if (std::max(a.size(), b.size()) < kMinTimesToCompare) return false;
  const std::optional<double> median_a = median(a);
  const std::optional<double> median_b = median(b);
  if (!median_a || !median_b) return false;
  return *median_a > max_ratio * *median_b || *median_b > max_ratio * *median_a;
}

bool are_separate_runs(const TimesByStep& a, const TimesByStep& b, LoggedTimes logged_times) {
  const std::vector<double> shared = times_of_shared_steps(a, b);
  if (shared.empty()) return medians_differ(all_times(a), all_times(b), kMaxRatioInOtherSteps);
  if (logged_times == LoggedTimes::kMaybePartsOfSteps) return false;
  return medians_differ(shared, times_of_shared_steps(b, a), kMaxRatioInSameSteps);
}

}  // namespace

void drop_ranks_of_other_runs(StepLog& log, int last_rank, LoggedTimes logged_times) {
  if (log.ranks.size() < 2 || !log.ranks.contains(last_rank)) return;
  const TimesByStep last = times_by_step(log.ranks.at(last_rank));
  const std::size_t dropped = std::erase_if(log.ranks, [&](const auto& rank) {
    return are_separate_runs(times_by_step(rank.second), last, logged_times);
  });
  if (dropped == 0) return;
  log.warnings.push_back(
      {"several-runs", fmt::format("has the lines of {} at another speed, which cannot be of one "
                                   "job with the rest, so only its last run is used",
                                   count_of(dropped, "rank"))});
}

}  // namespace laptime::logs
