#include "laptime/analysis/rank/step_uses.h"

#include <fmt/format.h>

#include <numeric>

#include "laptime/analysis/rank/losses.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr double kWarmupFactor = 1.25;
constexpr double kWarmupFactorBeforeLast = 2;
constexpr double kNearlyWhole = 0.99;

std::vector<double> count_by_step(const Steps& steps, const std::vector<Nanos>& times) {
  std::vector<double> counts(steps.size());
  for (const Nanos time : times) {
    if (const auto step = steps.at(time)) ++counts[*step];
  }
  return counts;
}

/// StepProfiler puts this annotation into a step that a signal or an exception ended.
bool last_step_was_cut(const Trace& trace) {
  return std::ranges::any_of(trace.annotations, [&](const Annotation& annotation) {
    return trace.text(annotation.name) == "laptime: cut short";
  });
}

void mark_incomplete(const Trace& trace, Steps& steps, Warnings& warnings) {
  const bool cut_in_last = trace.cut_short && trace.work.empty() && steps.size() > 1;
  // A bare "step" that covers little of the loop is the optimiser's, and ends before the step does.
  const Markers& markers = steps.markers;
  const bool stub =
      markers.sparse && steps.size() > 1 && !markers.numbers.empty() && !markers.numbers[0];
  if (markers.source == StepSource::kPeriod || cut_in_last || stub || last_step_was_cut(trace)) {
    steps.uses.back() = StepUse::kIncomplete;
  }
  for (const std::size_t step : steps.markers.before_gaps) steps.uses[step] = StepUse::kIncomplete;
  if (steps.markers.before_gaps.empty()) return;
  warnings.push_back({"missing-steps", "the steps' numbers jump in " +
                                           count_of(steps.markers.before_gaps.size(), "place") +
                                           "; a step that runs into a jump is left out of means"});
}

/// A marker that covers only part of the loop leaves the last step without the rest.
void mark_partial(Steps& steps, Warnings& warnings) {
  constexpr double kShortest = 0.8;
  if (!steps.markers.sparse || steps.uses.back() != StepUse::kSteady) return;
  std::vector<double> earlier;
  for (std::size_t step = 0; step + 1 < steps.size(); ++step) {
    if (steps.uses[step] == StepUse::kSteady) {
      earlier.push_back(to_double(steps.window(step).length()));
    }
  }
  const Nanos last = steps.window(steps.size() - 1).length();
  if (to_double(last) >= kShortest * median(earlier).value_or(0)) return;
  steps.uses.back() = StepUse::kIncomplete;
  warnings.push_back(
      {"partial-step",
       fmt::format("steps run from one '{}' to the next, but the last ends with it, "
                   "after only {}, and is left out; to time the annotation alone, use --stage",
                   steps.markers.name, format_time(last))});
}

/// Means need a step, so if none is whole, those that are most nearly so are kept.
void keep_fullest(const std::vector<double>& launched, const std::vector<double>& lost,
                  Steps& steps) {
  const double most = std::ranges::max(launched);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (launched[step] < kNearlyWhole * most) continue;
    steps.doubtful = steps.doubtful || steps.uses[step] != StepUse::kLostKernels ||
                     launched[step] < kNearlyWhole * (launched[step] + lost[step]);
    steps.uses[step] = StepUse::kSteady;
  }
}

/// In a cut file with no operators to go by, nothing shows that the steps from that of the last
/// launch are whole.
void count_beyond_cut(const Trace& trace, const Links& links, const Steps& steps,
                      const std::vector<double>& launched, std::vector<double>& lost) {
  if (!trace.cut_short || !trace.operators.empty() ||
      steps.markers.source != StepSource::kMarkers) {
    return;
  }
  Nanos last = kEarliestTime;
  for (Row row = 0; row < trace.work.size(); ++row) {
    if (trace.work[row].kind == WorkKind::kKernel && links.launch[row] != kNoRow) {
      last = std::max(last, links.launched[row]);
    }
  }
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (steps.markers.times[step + 1] > last) lost[step] += std::max(launched[step], 1.0);
  }
}

/// A profiler may stop recording the device while it goes on with the markers. The last steps then
/// take their usual time with no work, and the one before them may have only a part of its own.
void count_unrecorded_end(const Steps& steps, const std::vector<double>& launched,
                          std::vector<double>& lost) {
  constexpr double kLengthFactor = 1.25;
  constexpr double kLeastShareOfLaunches = 0.9;
  std::size_t end = steps.size();
  while (end > 0 && launched[end - 1] == 0) --end;
  if (end < 2 || steps.size() - end < 2) return;
  std::vector<double> lengths;
  for (std::size_t step = 0; step < end; ++step) {
    lengths.push_back(to_double(steps.window(step).length()));
  }
  const double usual = median(lengths).value_or(0);
  for (std::size_t step = end; step + 1 < steps.size(); ++step) {
    const double length = to_double(steps.window(step).length());
    if (length > kLengthFactor * usual || length * kLengthFactor < usual) return;
  }
  const double fewest = std::ranges::min(std::span(launched).first(end - 1));
  for (std::size_t step = end - 1; step < steps.size(); ++step) {
    if (launched[step] < kLeastShareOfLaunches * fewest) lost[step] += fewest - launched[step];
  }
}

std::string describe_losses(const Links& links) {
  if (links.unanswered < links.lost.size() || links.lost.empty()) {
    return "launches and their kernels are missing";
  }
  std::string lack = "the trace lacks " + count_of(links.unanswered, "launched kernel");
  if (links.partial_replays == 0) return lack;
  return fmt::format("judging by {} with fewer kernels than others in the same time, {}",
                     count_of(links.partial_replays, "graph replay"), lack);
}

void mark_lost(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings) {
  const std::vector<double> launched = count_by_step(steps, links.launched);
  std::vector<double> lost = count_by_step(steps, links.lost);
  if (launched.back() == 0) steps.uses.back() = StepUse::kNoWork;
  count_unrecorded_end(steps, launched, lost);
  if (std::ranges::count(launched, 0) > 0) {
    const auto expected = count_by_step(steps, launching_operators(trace, links.has_work));
    for (std::size_t step = 0; step < steps.size(); ++step) {
      if (launched[step] == 0) lost[step] += expected[step];
    }
  }
  count_beyond_cut(trace, links, steps, launched, lost);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (lost[step] > 0) steps.uses[step] = StepUse::kLostKernels;
  }
  const auto affected = std::ranges::count(steps.uses, StepUse::kLostKernels);
  const bool none_whole = steps.steady_count() == 0;
  if (none_whole) keep_fullest(launched, lost, steps);
  if (affected == 0 && links.unanswered == 0) return;
  const std::string what = describe_losses(links);
  const char* outcome = none_whole ? "no step is whole, so step times may be short and idle time "
                                     "may be lost work"
                                   : "such steps are left out of means";
  warnings.push_back(
      {"missing-kernels", affected == 0 ? what + ", all outside the steps"
                                        : fmt::format("{} in {} of {}; {}", what, affected,
                                                      count_of(steps.size(), "step"), outcome)});
}

void note_host_only(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings) {
  // Device work comes last in a file, so a cut may have taken all of it.
  steps.doubtful = trace.cut_short || !links.lost.empty();
  if (steps.steady_count() == 0) {
    steps.uses.back() = StepUse::kSteady;
    steps.doubtful = steps.doubtful || last_step_was_cut(trace);
  }
  if (links.lost.empty()) return;
  warnings.push_back({"missing-kernels", "no device work was recorded, though the host launched " +
                                             count_of(links.lost.size(), "kernel") +
                                             "; the ledger is the host's, and has no rates"});
}

/// Whether the host compiled or allocated for half of `window`.
bool is_mostly_setting_up(const Trace& trace, Interval window) {
  Nanos total{};
  for (const Call& call : trace.calls) {
    if (call.kind != CallKind::kCompile && call.kind != CallKind::kAllocate) continue;
    total += intersect({call.start, call.end}, window).length();
  }
  return 2 * total >= window.length();
}

void mark_warmup(const Trace& trace, std::optional<std::size_t> skip, Steps& steps,
                 Warnings& warnings) {
  std::vector<std::size_t> usable;
  std::vector<Nanos> durations;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (steps.uses[step] != StepUse::kSteady) continue;
    usable.push_back(step);
    durations.push_back(steps.window(step).length());
  }
  if (skip && *skip > usable.back()) {
    warnings.push_back(
        {"skip-too-large",
         fmt::format("--skip {} would leave no usable step of {}, so the last is kept", *skip,
                     steps.size())});
  }
  std::size_t count = warmup_count(durations);
  // Warm-up is most of a capture only where the trace shows why.
  if (2 * count > usable.size()) {
    while (count > 1 && !is_mostly_setting_up(trace, steps.window(usable[count - 1]))) --count;
  }
  const std::size_t first_steady = skip ? std::min(*skip, usable.back()) : usable[count];
  for (const std::size_t step : usable) {
    if (step < first_steady) steps.uses[step] = StepUse::kWarmup;
  }
}

/// A step begins when the device has done all earlier work. Where that is a backlog which later
/// steps do not have, it covers time that the host spent in this step, and the step looks short.
void mark_shortened(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings) {
  constexpr double kTolerance = 0.05;
  const std::vector<Nanos>& marked = steps.markers.times;
  std::vector<double> busy(steps.size());
  for (Row row = 0; row < trace.work.size(); ++row) {
    if (const auto step = steps.at(links.launched[row])) {
      busy[*step] += to_double(trace.work[row].length());
    }
  }
  std::vector<std::size_t> steady;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (steps.uses[step] == StepUse::kSteady) steady.push_back(step);
  }
  const auto drained = [&](std::size_t step) {
    return to_double(marked[step + 1] - marked[step] - steps.window(step).length());
  };
  const auto settled = std::ranges::find_if(steady, [&](std::size_t step) {
    return drained(step) <= kTolerance * to_double(marked[step + 1] - marked[step]);
  });
  std::vector<double> lengths;
  std::vector<double> work;
  for (const std::size_t step : std::span(settled, steady.end())) {
    lengths.push_back(to_double(steps.window(step).length()));
    work.push_back(busy[step]);
  }
  const double usual_length = median(lengths).value_or(0);
  const double usual_work = median(work).value_or(0);
  std::size_t count = 0;
  for (const std::size_t step : std::span(steady.begin(), settled)) {
    // A step that had less to do is rightly short.
    if (to_double(steps.window(step).length()) >= (1 - kTolerance) * usual_length ||
        busy[step] < (1 - 2 * kTolerance) * usual_work) {
      continue;
    }
    steps.uses[step] = StepUse::kIncomplete;
    ++count;
  }
  if (count == 0) return;
  warnings.push_back({"shortened-steps", "left out " + count_of(count, "leading step") +
                                             " whose start is hidden under earlier device work"});
}

}  // namespace

std::size_t warmup_count(const std::vector<Nanos>& durations) {
  std::vector<Nanos> later = durations;
  std::ranges::sort(later);
  std::size_t count = 0;
  for (; later.size() > 1; ++count) {
    later.erase(std::ranges::upper_bound(later, durations[count]) - 1);
    const double typical =
        std::midpoint(to_double(later[(later.size() - 1) / 2]), to_double(later[later.size() / 2]));
    const double factor = later.size() == 1 ? kWarmupFactorBeforeLast : kWarmupFactor;
    if (to_double(durations[count]) <= factor * typical) break;
  }
  return count;
}

void assign_uses(const Trace& trace, const Links& links, std::optional<std::size_t> skip,
                 Steps& steps, Warnings& warnings) {
  steps.uses.assign(steps.boundaries.size() - 1, StepUse::kSteady);
  mark_incomplete(trace, steps, warnings);
  if (trace.work.empty()) {
    note_host_only(trace, links, steps, warnings);
  } else {
    mark_lost(trace, links, steps, warnings);
  }
  mark_partial(steps, warnings);
  mark_warmup(trace, skip, steps, warnings);
  if (!skip) mark_shortened(trace, links, steps, warnings);
}

}  // namespace laptime
