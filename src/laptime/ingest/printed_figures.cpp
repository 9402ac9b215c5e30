#include "laptime/ingest/printed_figures.h"

#include <cmath>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

using LoggedFigure = std::optional<double> LoggedStep::*;

/// A median, since the trace slowed some of the printed steps.
std::optional<double> usual_figure(const StepLog& log, LoggedFigure figure) {
  std::vector<double> values;
  for (const auto& [rank, steps] : log.ranks) {
    for (const LoggedStep& step : steps) {
      if (const std::optional<double> value = step.*figure) values.push_back(*value);
    }
  }
  return median(values);
}

/// The two logs may count steps differently, so it is the rate that carries over.
void add_printed_rate(const StepLog& printed, LoggedFigure rate, std::vector<LoggedStep>& steps) {
  const std::optional<double> usual_rate = usual_figure(printed, rate);
  if (!usual_rate) return;
  std::vector<double> times;
  times.reserve(steps.size());
  for (const LoggedStep& step : steps) times.push_back(to_double(step.duration.value()));
  const double work = *usual_rate * median(times).value();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (times[i] > 0) steps[i].*rate = work / times[i];
  }
}

void add_divergence(const StepLog& printed, std::vector<LoggedStep>& steps) {
  for (const auto& [rank, lines] : printed.ranks) {
    for (const LoggedStep& line : lines) {
      if (!line.loss || std::isfinite(*line.loss)) continue;
      const std::int64_t position = std::clamp<std::int64_t>(line.number, 0, std::ssize(steps) - 1);
      steps[static_cast<std::size_t>(position)].loss = line.loss;
      return;
    }
  }
}

}  // namespace

void add_printed_figures(const StepLog& printed, StepLog& of_hook) {
  // What is given for each step may be for another kind of step.
  of_hook.setting.fill_from({.dtype = printed.setting.dtype,
                             .global_batch = printed.setting.global_batch,
                             .peak_tflops = printed.setting.peak_tflops});
  for (auto& [rank, steps] : of_hook.ranks) {
    for (const LoggedFigure rate :
         {&LoggedStep::tokens_per_second, &LoggedStep::tflops, &LoggedStep::mfu}) {
      add_printed_rate(printed, rate, steps);
    }
  }
  add_divergence(printed, of_hook.ranks.begin()->second);
}

}  // namespace laptime
