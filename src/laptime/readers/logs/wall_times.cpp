#include "laptime/readers/logs/wall_times.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/clock.h"
#include "laptime/readers/logs/reader.h"

namespace laptime::logs {
namespace {

using Points = std::vector<ScalarPoint>;
using TaggedPoints = ScalarsByTag::value_type;

// Writing a point takes well under this many seconds, and a step that is worth logging takes more.
constexpr double kMaxGapInBurst = 2e-3;
// A double holds the present time to about a microsecond.
constexpr double kWallTimeTick = 1e-6;
// Nobody logs more rarely than once in this many steps.
constexpr std::int64_t kMaxLogInterval = 10'000;
// Batch sizes are round in binary, and logging intervals are round in decimal.
constexpr std::int64_t kRoundBatchSize = 16;
constexpr std::int64_t kRoundLogInterval = 100;

/// Returns the loss of a trainer whose step axis is known to count optimiser steps: Hugging Face's,
/// Megatron-LM's or NeMo's. Returns null for any other.
const TaggedPoints* known_trainers_loss(const ScalarsByTag& scalars) {
  for (const std::string_view tag : {"train/loss", "lm loss", "reduced_train_loss"}) {
    // Many scripts write "train/loss". Hugging Face's Trainer writes "train/epoch" beside it.
    if (tag == "train/loss" && !scalars.contains("train/epoch")) continue;
    const auto found = scalars.find(tag);
    if (found != scalars.end()) return &*found;
  }
  return nullptr;
}

bool is_validation_tag(const std::string& tag) {
  static const RE2 pattern(
      "(?i)(^|[^a-z])(val|valid|validation|eval|evaluation|test|dev)($|[^a-z])");
  return RE2::PartialMatch(tag, pattern);
}

bool is_loss_tag(const std::string& tag) {
  return contains(lower_case(tag), "loss");
}

/// Returns the series of training with the most points, and among equals a loss. May be null.
const TaggedPoints* densest_series(const ScalarsByTag& scalars) {
  const auto score = [](const TaggedPoints& series) {
    return std::pair(series.second.size(), is_loss_tag(series.first));
  };
  const TaggedPoints* best = nullptr;
  for (const TaggedPoints& series : scalars) {
    // The axis of "loss vs samples" is not the step.
    if (is_validation_tag(series.first) || contains(series.first, " vs ")) continue;
    if (best == nullptr || score(series) > score(*best)) best = &series;
  }
  return best;
}

/// Returns the usual rise of the step from one point to the next, or 0 if it never rises.
std::int64_t stride_of(const Points& points) {
  std::vector<double> rises;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const std::int64_t rise = points[i].step - points[i - 1].step;
    if (rise > 0) rises.push_back(static_cast<double>(rise));
  }
  return static_cast<std::int64_t>(median(rises).value_or(0));
}

/// A series is written once an epoch if its tag says so, or if the model is validated at each
/// point.
bool counts_epochs(const TaggedPoints& series, const ScalarsByTag& scalars) {
  const Points& points = series.second;
  if (stride_of(points) != 1) return false;
  if (contains(lower_case(series.first), "epoch")) return true;
  return std::ranges::any_of(scalars, [&](const TaggedPoints& other) {
    return is_validation_tag(other.first) && other.second.size() + 1 >= points.size() &&
           std::abs(other.second.back().step - points.back().step) <= 1;
  });
}

bool may_count_samples(std::int64_t stride) {
  if (stride > kMaxLogInterval) return true;
  return stride % kRoundBatchSize == 0 && stride % kRoundLogInterval != 0;
}

/// Points that were held back and written together tell only the time of the last of them.
Points ends_of_bursts(const Points& points) {
  Points ends;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const bool is_last = i + 1 == points.size();
    if (is_last || std::abs(points[i + 1].wall_time - points[i].wall_time) > kMaxGapInBurst) {
      ends.push_back(points[i]);
    }
  }
  return ends;
}

/// A script that writes all of its points afterwards may still pause a few times, so the mean gap
/// counts too.
bool were_written_at_once(const Points& points) {
  const double span = std::abs(points.back().wall_time - points.front().wall_time);
  return ends_of_bursts(points).size() < 2 ||
         span < kMaxGapInBurst * static_cast<double>(points.size() - 1);
}

/// One step is `axis_per_step` on the series' own axis.
std::vector<ClockReading> readings_of(const TaggedPoints& series, std::int64_t axis_per_step) {
  const bool is_loss = is_loss_tag(series.first);
  std::vector<ClockReading> readings;
  for (const ScalarPoint& point : ends_of_bursts(series.second)) {
    LoggedStep step{.number = (point.step + axis_per_step / 2) / axis_per_step};
    if (is_loss) step.loss = point.value;
    readings.push_back({std::move(step), point.wall_time});
  }
  return readings;
}

}  // namespace

void add_steps_by_wall_time(const ScalarsByTag& scalars, StepLog& log) {
  const TaggedPoints* series = known_trainers_loss(scalars);
  // Lightning, which writes "hp_metric", counts steps too, though it has "epoch" at each point.
  const bool axis_counts_steps = series != nullptr || scalars.contains("hp_metric");
  if (series == nullptr) series = densest_series(scalars);
  if (series == nullptr) return;
  const auto& [tag, points] = *series;
  const std::int64_t stride = stride_of(points);
  if (stride == 0) return;
  if (!axis_counts_steps && counts_epochs(*series, scalars)) {
    log.why_no_steps = "its points are written once an epoch, so their wall times show no step";
    return;
  }
  if (were_written_at_once(points)) {
    log.why_no_steps = "its points were written all at once, so their wall times show no step";
    return;
  }
  const bool point_is_step = !axis_counts_steps && may_count_samples(stride);
  add_clocked_steps(readings_of(*series, point_is_step ? stride : 1), kWallTimeTick, 0, log);
  if (log.ranks.empty()) return;
  log.format = kWallTimesFormat;
  log.is_whole_run = false;  // the first point comes after a step
  if (point_is_step) {
    log.setting.point_stride = static_cast<double>(stride);
    log.warnings.push_back(
        {"step-axis",
         fmt::format("the step of '{}' rises by {} at each point, and may count samples "
                     "or tokens, so times are for a point, which may be several steps",
                     tag, stride)});
  } else if (!axis_counts_steps) {
    log.warnings.push_back(
        {"step-axis", fmt::format("times are for one count on the step axis of '{}'; the file does "
                                  "not say whether that counts steps, epochs or samples",
                                  tag)});
  }
}

}  // namespace laptime::logs
