#include "laptime/readers/logs/progress_bars.h"

#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "laptime/base/statistics.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

// A resumed bar jumps to its checkpoint's step. Steps that really ran are not this many times as
// fast as the later ones,
constexpr double kMinSpeedOfJump = 2;
// nor do this many times as many of them pass between two drawings.
constexpr double kMinLengthOfJump = 10;
// A shorter bar that does not say what it counts is as likely to count epochs.
constexpr std::int64_t kMinUnnamedSteps = 50;
// Of two elapsed times, each may have been rounded down by a second.
constexpr double kRoundingOfTwoBars = 2;
// A bar that is cleared when it ends may not draw its last counts.
constexpr double kMinShareOfEndedBar = 0.9;
// A process that lags behind the others is not this far behind in time, so the bar is a new one.
constexpr double kMinTimeRatioOfNewBar = 2;

/// A finished bar's rate is the mean over all of it, and so has the fraction that its time lacks.
double exact_seconds(const BarDrawing& drawing) {
  static const RE2 pattern(R"(^, *([\d.]+) ?(s/)?)", RE2::Latin1);
  double rate = 0;
  std::string inverted;  // "s/", in "2.00s/it"
  if (!RE2::PartialMatch(drawing.postfix, pattern, &rate, &inverted) || rate <= 0) {
    return drawing.seconds;
  }
  const double seconds_per_step = inverted.empty() ? 1 / rate : rate;
  const double seconds = static_cast<double>(drawing.count) * seconds_per_step;
  if (seconds >= drawing.seconds && seconds < drawing.seconds + 1) return seconds;
  return drawing.seconds;
}

/// Tells whether a bar's first advance is the jump to a checkpoint, and not steps that ran.
bool begins_with_jump(std::span<const ClockReading> bar) {
  if (bar.size() < 3) return false;
  const double first_advance = steps_between(bar[0], bar[1]);
  if (first_advance <= 1) return false;
  const double later_step =
      (bar.back().seconds - bar[1].seconds) / steps_between(bar[1], bar.back());
  const double max_seconds = bar[1].seconds + 1 - bar[0].seconds;  // times are rounded down
  if (kMinSpeedOfJump * max_seconds < later_step * first_advance) return true;
  std::vector<double> later_advances;
  for (std::size_t i = 2; i < bar.size(); ++i) {
    later_advances.push_back(steps_between(bar[i - 1], bar[i]));
  }
  return first_advance > kMinLengthOfJump * median(later_advances).value();
}

/// Appends an epoch's readings, with its count and its time going on from the last of `all`.
void append_epoch(std::span<const ClockReading> epoch, std::vector<ClockReading>& all) {
  const std::int64_t steps_before = all.back().step.number - epoch[0].step.number;
  const double seconds_before = all.back().seconds - epoch[0].seconds;
  for (ClockReading reading : epoch.subspan(1)) {
    reading.step.number += steps_before;
    reading.seconds += seconds_before;
    all.push_back(std::move(reading));
  }
}

}  // namespace

bool BarSeries::is_other_epoch(const BarDrawing& drawing) const {
  return last_epoch_ && drawing.epoch && drawing.epoch != last_epoch_;
}

bool BarSeries::begins_new_bar(const BarDrawing& drawing) const {
  if (bars_.empty()) return true;
  const ClockReading& last = bars_.back().readings.back();
  if (last.step.number == 0 || drawing.count > last.step.number) return false;
  // The count also goes back where several processes draw, and one lags; but the time goes on.
  const bool time_went_back = kMinTimeRatioOfNewBar * (drawing.seconds + 1) < last.seconds;
  return drawing.count == 0 || is_other_epoch(drawing) || time_went_back;
}

/// An evaluation's bar may be as long as the one that it interrupts, whose time then includes it.
bool BarSeries::returns_to_outer_bar(const BarDrawing& drawing) const {
  if (bars_.size() < 2 || drawing.epoch) return false;
  const ClockReading& inner = bars_.back().readings.back();
  const ClockReading& outer = bars_[bars_.size() - 2].readings.back();
  const bool inner_has_ended =
      static_cast<double>(inner.step.number) >= kMinShareOfEndedBar * static_cast<double>(total_);
  return inner_has_ended && drawing.count >= outer.step.number &&
         drawing.count < inner.step.number &&
         drawing.seconds >= outer.seconds + inner.seconds - kRoundingOfTwoBars;
}

bool BarSeries::add(const BarDrawing& drawing, BarContext& context) {
  total_ = drawing.total;
  names_steps_ = names_its_steps(drawing);
  seconds_at_close_ = drawing.seconds;
  kind_ = std::max(kind_, classify_bar(drawing));
  if (returns_to_outer_bar(drawing)) bars_.pop_back();
  const bool is_new_bar = begins_new_bar(drawing);
  const bool epoch_changed = is_other_epoch(drawing);
  last_epoch_ = drawing.epoch;
  if (is_new_bar) {
    // A bar that was copied from a terminal has only its last drawing left, so one that is first
    // seen after some time is taken to have begun at 0.
    ClockReading start;
    if (drawing.seconds == 0) start.step.number = drawing.count;
    ++context.bars_begun;
    bars_.push_back({.readings = {start}, .context = context});
  }

  Bar& bar = bars_.back();
  const ClockReading& last = bar.readings.back();
  if (drawing.count < last.step.number || drawing.seconds < last.seconds) return false;
  const bool advances = drawing.count > last.step.number;
  // A bar is drawn again when it closes, which may be after a checkpoint was saved.
  if (advances || drawing.seconds == last.seconds) bar.end_seconds = exact_seconds(drawing);
  if (!advances) return false;

  ++advances_;
  if (drawing.epoch) epochs_.insert(*drawing.epoch);
  if (epoch_changed && !is_new_bar) ++advances_to_other_epoch_;
  if (context.bars_begun > bar.context.bars_begun) ++advances_past_other_bars_;
  if (context.trainer_lines > bar.context.trainer_lines) ++bar.advances_past_trainer_lines;
  bar.context = context;
  bar.readings.push_back(
      {{.number = drawing.count, .loss = number_after(drawing.postfix, "loss=")}, drawing.seconds});
  return true;
}

void BarSeries::drop_bars_between_trainer_lines() {
  if (advances_past_trainer_lines() == 0) return;
  std::erase_if(bars_, [](const Bar& bar) { return bar.advances_past_trainer_lines == 0; });
}

bool BarSeries::may_count_epochs() const {
  // Most advances change the description's epoch, as in "Epoch 3: 3/10".
  if (2 * advances_to_other_epoch_ > advances_) return true;
  if (names_steps_) return false;
  // Most advances come after another bar, so this loop encloses another.
  if (2 * advances_past_other_bars_ > advances_) return true;
  return epochs_.empty() && bars_.size() == 1 && total_ < kMinUnnamedSteps;
}

std::size_t BarSeries::advances_past_trainer_lines() const {
  std::size_t sum = 0;
  for (const Bar& bar : bars_) sum += bar.advances_past_trainer_lines;
  return sum;
}

bool BarSeries::is_finished() const {
  return !bars_.empty() && bars_.back().readings.back().step.number >= total_;
}

double BarSeries::total_seconds() const {
  double sum = 0;
  for (const Bar& bar : bars_) sum += bar.end_seconds;
  return sum;
}

double BarSeries::seconds_of_last_bar() const {
  if (bars_.empty()) return 0;
  return bars_.back().end_seconds;
}

std::vector<ClockReading> BarSeries::readings(LaterBars later_bars) const {
  std::vector<ClockReading> all;
  for (const Bar& bar : bars_) {
    std::vector<ClockReading> readings = bar.readings;
    readings.back().seconds = bar.end_seconds;
    if (begins_with_jump(readings)) readings.erase(readings.begin());
    if (readings.size() < 2) continue;
    if (later_bars == LaterBars::kAreEpochs && !all.empty()) {
      append_epoch(readings, all);
    } else {
      readings[0].step.restarts = !all.empty();
      std::ranges::move(readings, std::back_inserter(all));
    }
  }
  return all;
}

}  // namespace laptime::logs
