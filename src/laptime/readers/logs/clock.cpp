#include "laptime/readers/logs/clock.h"

#include <algorithm>
#include <span>

#include "laptime/base/check.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/segments.h"

namespace laptime::logs {
namespace {

// An interval of this many ticks is right within 5%.
constexpr double kMinTicksInInterval = 20;
// Scripts that reset their timer to leave out warm-up do so after about ten steps.
constexpr std::int64_t kMaxStepOfWarmupReset = 30;
// A leading step this many times as slow as the rest is one that the analysis takes for warm-up.
constexpr double kSlowLeadingStepRatio = 1.25;

using Readings = std::span<const ClockReading>;

/// Returns the index of each interval's last reading. Throughout `segment` the step rises and the
/// clock runs on.
std::vector<std::size_t> interval_ends(Readings segment, double tick) {
  const double min_seconds = kMinTicksInInterval * tick;
  const ClockReading& last = segment.back();
  std::vector<std::size_t> ends;
  std::size_t start = 0;
  bool all_were_slow = true;
  for (std::size_t i = 1; i + 1 < segment.size(); ++i) {
    const double elapsed = segment[i].seconds - segment[start].seconds;
    const double remaining = last.seconds - segment[i].seconds;
    const double later_step = remaining / steps_between(segment[i], last);
    const double steps = steps_between(segment[start], segment[i]);
    // Each slow leading step is an interval alone, so that warm-up takes no steady steps with it.
    all_were_slow = all_were_slow && elapsed - tick > kSlowLeadingStepRatio * later_step * steps;
    if (all_were_slow || (elapsed >= min_seconds && remaining >= min_seconds)) {
      ends.push_back(i);
      start = i;
    }
  }
  if (segment.size() > 1) ends.push_back(segment.size() - 1);
  return ends;
}

/// Returns all of an interval's tokens over all of its time.
std::optional<double> mean_token_rate(Readings interval) {
  double tokens = 0;
  for (std::size_t i = 1; i < interval.size(); ++i) {
    const std::optional<double> rate = interval[i].step.tokens_per_second;
    if (!rate) return std::nullopt;
    tokens += *rate * (interval[i].seconds - interval[i - 1].seconds);
  }
  return tokens / (interval.back().seconds - interval.front().seconds);
}

/// Returns the mean step from the first reading to the last, unless the clock stood still.
std::optional<LoggedStep> step_of_interval(Readings interval) {
  const double elapsed = interval.back().seconds - interval.front().seconds;
  LoggedStep step = interval.back().step;
  step.covers = step.number - interval.front().step.number;
  CHECK(step.covers > 0);
  step.knows_covers = true;
  step.duration = as_duration(elapsed / static_cast<double>(step.covers), 1s);
  if (!step.duration || elapsed <= 0) return std::nullopt;
  step.tokens_per_second = mean_token_rate(interval);
  for (const ClockReading& reading : interval) {
    step.peak_bytes = std::max(step.peak_bytes, reading.step.peak_bytes);
  }
  return step;
}

std::vector<LoggedStep> steps_of_segment(Readings segment, double tick) {
  std::vector<LoggedStep> steps;
  std::size_t start = 0;
  for (const std::size_t end : interval_ends(segment, tick)) {
    std::optional<LoggedStep> step = step_of_interval(segment.subspan(start, end - start + 1));
    if (step) steps.push_back(std::move(*step));
    start = end;
  }
  return steps;
}

/// Puts the oldest reading first, and leaves out those that repeat the step before them.
void normalise_readings(std::vector<ClockReading>& readings) {
  const auto number = [](const ClockReading& reading) { return reading.step.number; };
  // Cloud consoles put the newest line first.
  if (number(readings.front()) > number(readings.back()) &&
      std::ranges::is_sorted(readings, std::greater(), number)) {
    std::ranges::reverse(readings);
  }
  const auto is_repeat = [&](const ClockReading& a, const ClockReading& b) {
    return number(a) == number(b);
  };
  readings.erase(std::unique(readings.begin(), readings.end(), is_repeat), readings.end());
}

bool is_clock_break(const ClockReading& before, const ClockReading& after) {
  return after.step.number < before.step.number || after.seconds < before.seconds ||
         after.step.restarts;
}

/// Tells, at a break, whether the same process went on and only reset its timer after warm-up.
bool is_warmup_reset(const LoggedStep& before, const LoggedStep& after) {
  return !after.restarts && after.number > before.number && before.number <= kMaxStepOfWarmupReset;
}

}  // namespace

void add_clocked_steps(std::vector<ClockReading> readings, double tick, int rank, StepLog& log) {
  if (readings.empty()) return;
  normalise_readings(readings);
  const std::vector<Readings> segments = split_into_segments(Readings(readings), is_clock_break);
  std::vector<LoggedStep> steps;
  std::size_t process_start = 0;  // the index in `steps` at which the current process began
  double steps_covered = 0;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    if (i > 0 && is_warmup_reset(segments[i - 1].back().step, segments[i].front().step)) {
      for (LoggedStep& step : std::span(steps).subspan(process_start)) step.use = LogUse::kWarmup;
    } else {
      process_start = steps.size();
    }
    for (LoggedStep& step : steps_of_segment(segments[i], tick)) {
      step.restarts = process_start > 0 && steps.size() == process_start;
      if (step.covers > 1) log.are_means = true;
      steps_covered += static_cast<double>(step.covers);
      steps.push_back(std::move(step));
    }
  }
  if (steps.empty()) return;
  // The errors of neighbouring intervals cancel, so the total is off by one tick in all.
  log.resolution = std::max(log.resolution, as_duration(tick / steps_covered, 1s).value_or(0ns));
  log.is_whole_run = steps.size() == 1 && steps[0].covers > 1 && steps[0].covers == steps[0].number;
  log.ranks[rank] = std::move(steps);
}

bool set_whole_run(double seconds, double steps, std::optional<double> loss, StepLog& log) {
  const std::int64_t count = as_step_number(steps).value_or(0);
  if (count == 0) return false;
  const Nanos duration = as_duration(seconds / steps, 1s).value_or(0ns);
  if (duration == 0ns) return false;
  log.ranks.clear();
  log.ranks[0].push_back(
      {.number = count, .duration = duration, .covers = count, .loss = loss, .knows_covers = true});
  log.are_means = true;
  log.is_whole_run = true;
  return true;
}

}  // namespace laptime::logs
