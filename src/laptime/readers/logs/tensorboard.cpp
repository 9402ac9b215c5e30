// Makes steps of a TensorBoard event file's scalars, by the tags that trainers give them. Where no
// scalar is a step time, the times at which they were written serve (wall_times.h), or else the
// totals of Hugging Face's Trainer.
#include <array>
#include <cmath>

#include "laptime/readers/logs/clock.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/logs/scalars.h"
#include "laptime/readers/logs/trainer.h"
#include "laptime/readers/logs/wall_times.h"

namespace laptime::logs {
namespace {

constexpr std::string_view kTorchtitanTimeTag = "time_metrics/end_to_end(s)";
constexpr std::string_view kTrainerRuntimeTag = "train/train_runtime";

/// A scalar that is a step time in seconds.
struct TimeTag {
  std::string_view tag;
  bool is_mean = false;  ///< Each point is a mean over the steps since the one before.
};

constexpr auto kTimeTags = std::to_array<TimeTag>({
    {"perf/step_time_seconds", false},  // MaxText and MaxDiffusion
    {"iteration-time", true},           // Megatron-LM
    {kTorchtitanTimeTag, true},
});

enum class StepFigure : std::uint8_t { kTflops, kTokenRate, kMfu, kPeakBytes, kLoss };

/// A scalar that is another figure of a step.
struct FigureTag {
  std::string_view tag;
  StepFigure figure;
  double unit = 1;
};

constexpr auto kFigureTags = std::to_array<FigureTag>({
    {"perf/per_device_tflops_per_sec", StepFigure::kTflops},
    {"throughput", StepFigure::kTflops},
    {"tflops", StepFigure::kTflops},
    {"perf/per_device_tokens_per_sec", StepFigure::kTokenRate},
    {"throughput(tps)", StepFigure::kTokenRate},
    {"mfu(%)", StepFigure::kMfu, kPercentUnit},
    {"perf/peak_memory_bytes", StepFigure::kPeakBytes},
    {"memory/max_reserved(GiB)", StepFigure::kPeakBytes, kGibUnit},
    {"learning/loss", StepFigure::kLoss},
    {"lm loss", StepFigure::kLoss},
    {"loss_metrics/global_avg_loss", StepFigure::kLoss},
});

void set_step_figure(const FigureTag& tag, double value, LoggedStep& step) {
  const std::optional<double> amount = as_amount(value, tag.unit);
  switch (tag.figure) {
    case StepFigure::kTflops: step.tflops = amount; break;
    case StepFigure::kTokenRate: step.tokens_per_second = amount; break;
    case StepFigure::kMfu: step.mfu = amount; break;
    case StepFigure::kPeakBytes: step.peak_bytes = amount; break;
    case StepFigure::kLoss: step.loss = value; break;  // it may be negative, or NaN
  }
}

void add_step_figures(const ScalarsByTag& scalars, std::vector<LoggedStep>& steps) {
  for (const FigureTag& tag : kFigureTags) {
    const auto series = scalars.find(tag.tag);
    if (series == scalars.end()) continue;
    std::map<std::int64_t, double> by_step;
    for (const ScalarPoint& point : series->second) by_step[point.step] = point.value;
    for (LoggedStep& step : steps) {
      const auto found = by_step.find(step.number);
      if (found != by_step.end()) set_step_figure(tag, found->second, step);
    }
  }
}

/// torchtitan logs step 1 and then every Nth, and divides each interval by N, though the first two
/// hold 1 and N - 1 steps. The wall times show whether this version does so.
void rescale_first_intervals(std::vector<ScalarPoint>& times) {
  if (times.size() < 2 || times[0].step != 1 || times[1].step < 2) return;
  const auto n = static_cast<double>(times[1].step);
  const double elapsed = times[1].wall_time - times[0].wall_time;
  const double error_if_divided_by_n = std::abs(elapsed - times[1].value * n);
  const double error_if_right = std::abs(elapsed - times[1].value * (n - 1));
  if (error_if_divided_by_n >= error_if_right) return;
  times[0].value *= n;
  times[1].value *= n / (n - 1);
}

/// Leaves out a point that repeats its step's last value. MaxDiffusion writes each point twice, and
/// not always side by side.
std::vector<LoggedStep> steps_of_points(const std::vector<ScalarPoint>& times) {
  std::vector<LoggedStep> steps;
  std::map<std::int64_t, double> last_values;
  for (const ScalarPoint& point : times) {
    const auto [last, is_new] = last_values.try_emplace(point.step, point.value);
    const auto duration = as_duration(point.value, 1s);
    if (!duration || (!is_new && last->second == point.value)) continue;
    last->second = point.value;
    steps.push_back({.number = point.step, .duration = duration});
  }
  return steps;
}

void add_steps_by_tag(const ScalarsByTag& scalars, std::string_view tag, StepLog& log) {
  const auto series = scalars.find(tag);
  if (series == scalars.end()) return;
  for (const TimeTag& known : kTimeTags) {
    if (known.tag == tag) log.are_means = known.is_mean;
  }
  std::vector<ScalarPoint> times = series->second;
  if (tag == kTorchtitanTimeTag) rescale_first_intervals(times);
  std::vector<LoggedStep> steps = steps_of_points(times);
  add_step_figures(scalars, steps);
  if (!steps.empty()) log.ranks[0] = std::move(steps);
}

/// A short run of Hugging Face's Trainer logs nothing but its totals. Their rate must agree with
/// the count of steps, which it does not after a resume.
void add_trainer_totals(const ScalarsByTag& scalars, StepLog& log) {
  const auto runtime = scalars.find(kTrainerRuntimeTag);
  const auto rate = scalars.find("train/train_steps_per_second");
  if (runtime == scalars.end() || rate == scalars.end()) return;
  const double seconds = runtime->second.back().value;
  const auto steps = static_cast<double>(runtime->second.back().step);
  if (std::abs(rate->second.back().value * seconds - steps) > step_count_error(seconds)) return;
  if (set_whole_run(seconds, steps, std::nullopt, log)) log.format = kWallTimesFormat;
}

std::optional<std::string_view> find_time_tag(const ScalarsByTag& scalars) {
  for (const TimeTag& known : kTimeTags) {
    if (scalars.contains(known.tag)) return known.tag;
  }
  return std::nullopt;
}

}  // namespace

StepLog read_tensorboard_events(Source& source, const std::optional<std::string>& tag) {
  StepLog log{.format = kTensorBoardFormat};
  const ScalarsByTag scalars = read_scalars(source, log.warnings);
  for (const auto& [name, points] : scalars) {
    log.scalars.push_back({name, points.size(), points.back().value});
  }
  if (tag == kTrainerRuntimeTag) {
    add_trainer_totals(scalars, log);
  } else if (tag) {
    add_steps_by_tag(scalars, *tag, log);
  } else if (const std::optional<std::string_view> known = find_time_tag(scalars)) {
    add_steps_by_tag(scalars, *known, log);
  } else {
    add_steps_by_wall_time(scalars, log);
    if (log.ranks.empty()) add_trainer_totals(scalars, log);
  }
  return log;
}

}  // namespace laptime::logs
