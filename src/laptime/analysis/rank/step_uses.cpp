#include "laptime/analysis/rank/step_uses.h"

#include <fmt/format.h>

#include "laptime/analysis/rank/damaged_steps.h"
#include "laptime/analysis/steps/warmup.h"
#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// A last step that is shorter than this share of the earlier ones lacks a part of the loop.
constexpr double kMinShareOfUsualStep = 0.8;
// A step whose length on the device is within this share of another length is taken as equal to it.
constexpr double kLengthTolerance = 0.05;
// A step with less than this share of the usual device work had less to do, and is rightly short.
constexpr double kMinShareOfUsualWork = 0.9;

/// StepProfiler puts this annotation into a step that a signal or an exception ended.
bool last_step_was_cut(const Trace& trace) {
  return std::ranges::any_of(trace.annotations, [&](const Annotation& annotation) {
    return trace.text(annotation.name) == "laptime: cut short";
  });
}

/// Marks the steps whose end the trace does not show.
void mark_incomplete(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings) {
  const bool cut_in_last = trace.cut_short && trace.work.empty() && steps.size() > 1;
  // A bare "step" that covers little of the loop is the optimiser's, and ends before the step does.
  const Markers& markers = steps.markers;
  const bool last_is_stub =
      markers.sparse && steps.size() > 1 && !markers.numbers.empty() && !markers.numbers[0];
  if (markers.source == StepSource::kPeriod || cut_in_last || last_is_stub ||
      last_step_was_cut(trace)) {
    steps.uses.back() = StepUse::kIncomplete;
  }
  // The capture began in the midst of a pass.
  if (markers.source == StepSource::kPasses && links.launched.front() == kBeforeCapture) {
    steps.uses.front() = StepUse::kIncomplete;
  }
  for (const std::size_t step : steps.markers.before_gaps) steps.uses[step] = StepUse::kIncomplete;
  if (steps.markers.before_gaps.empty()) return;
  warnings.push_back({"missing-steps", "the steps' numbers jump in " +
                                           count_of(steps.markers.before_gaps.size(), "place") +
                                           "; a step that runs into a jump is left out of means"});
}

/// Marks a last step that ends early, because its marker covers only a part of the loop.
void mark_partial(Steps& steps, Warnings& warnings) {
  if (!steps.markers.sparse || steps.uses.back() != StepUse::kSteady) return;
  std::vector<double> earlier;
  for (std::size_t step = 0; step + 1 < steps.size(); ++step) {
    if (steps.uses[step] == StepUse::kSteady) {
      earlier.push_back(to_double(steps.window(step).length()));
    }
  }
  const Nanos last = steps.window(steps.size() - 1).length();
  if (to_double(last) >= kMinShareOfUsualStep * median(earlier).value_or(0)) return;
  steps.uses.back() = StepUse::kIncomplete;
  warnings.push_back(
      {"partial-step",
       fmt::format("steps run from one '{}' to the next, but the last ends with it, "
                   "after only {}, and is left out; to time the annotation alone, use --stage",
                   steps.markers.name, format_time(last))});
}

/// Makes sure that a trace with no device work has a steady step, and warns if it should have had
/// such work.
void handle_host_only(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings) {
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

/// Returns whether the host compiled or allocated for at least half of `window`.
bool is_mostly_setting_up(const Trace& trace, Interval window) {
  Nanos total{};
  for (const Call& call : trace.calls) {
    if (call.kind != CallKind::kCompile && call.kind != CallKind::kAllocate) continue;
    total += intersect({call.start, call.end}, window).length();
  }
  return 2 * total >= window.length();
}

void skip_steps(std::size_t skip, Steps& steps, Warnings& warnings) {
  const std::vector<std::size_t> usable = steps.steady_positions();
  if (skip > usable.back()) warnings.push_back(skip_too_large(skip, steps.size(), "usable step"));
  for (const std::size_t step : usable) {
    if (step < std::min(skip, usable.back())) steps.uses[step] = StepUse::kWarmup;
  }
}

/// Returns the lengths of steps of one kind. A step that is larger than most is rightly longer, so
/// its length is scaled down to the usual size.
std::vector<Nanos> lengths_at_usual_size(const Steps& steps, std::span<const std::size_t> members) {
  std::vector<double> sizes;
  for (const std::size_t step : members) sizes.push_back(steps.sizes[step]);
  const double usual = median(sizes).value();
  std::vector<Nanos> lengths;
  for (const std::size_t step : members) {
    Nanos& length = lengths.emplace_back(steps.window(step).length());
    if (usual > 0 && steps.sizes[step] > usual) {
      length = fraction_of(length, usual / steps.sizes[step]);
    }
  }
  return lengths;
}

void mark_warmup(const Trace& trace, Steps& steps) {
  const std::vector<std::size_t> usable = steps.steady_positions();
  std::vector<std::vector<std::size_t>> by_kind(steps.kinds.size());
  for (const std::size_t step : usable) by_kind[steps.kind_of[step]].push_back(step);
  std::erase_if(by_kind, [](const auto& members) { return members.empty(); });
  std::ranges::stable_sort(by_kind, std::greater(), [](auto& members) { return members.size(); });
  // A loop's mix of kinds counts, so once it is warm, none of its rarer steps is left out.
  std::size_t warm_from = steps.size();
  for (const std::vector<std::size_t>& members : by_kind) {
    const auto is_setup = [&](std::size_t i) {
      return is_mostly_setting_up(trace, steps.window(members[i]));
    };
    std::size_t count = count_warmup(lengths_at_usual_size(steps, members), is_setup);
    const bool is_lone_first = members.size() == 1 && members[0] == usable[0] && usable.size() > 1;
    if (is_lone_first && is_setup(0)) count = 1;
    for (const std::size_t step : std::span(members).first(count)) {
      if (step < warm_from) steps.uses[step] = StepUse::kWarmup;
    }
    if (!steps.markers.of_passes && count < members.size() && &members == &by_kind.front()) {
      warm_from = members[count];
    }
  }
}

/// Marks leading steps that only look short. A step begins when the device has done all earlier
/// work. If that work is a backlog which later steps do not have, it hides time that the host spent
/// in this step.
void mark_shortened(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings) {
  std::vector<double> busy(steps.size());
  for (Row row = 0; row < trace.work.size(); ++row) {
    if (const auto step = steps.at(links.launched[row])) {
      busy[*step] += to_double(trace.work[row].length());
    }
  }
  const std::vector<std::size_t> steady = steps.steady_positions();
  // The backlog is gone at the first step that is about as long on the device as on the host.
  const auto settled = std::ranges::find_if(steady, [&](std::size_t step) {
    const Nanos on_host = steps.markers.end_of(step) - steps.markers.times[step];
    return to_double(on_host - steps.window(step).length()) <=
           kLengthTolerance * to_double(on_host);
  });
  std::vector<std::vector<double>> lengths(steps.kinds.size());
  std::vector<std::vector<double>> work(steps.kinds.size());
  for (const std::size_t step : std::span(settled, steady.end())) {
    lengths[steps.kind_of[step]].push_back(to_double(steps.window(step).length()));
    work[steps.kind_of[step]].push_back(busy[step]);
  }
  std::vector<std::pair<double, double>> usual;
  for (std::size_t kind = 0; kind < steps.kinds.size(); ++kind) {
    usual.emplace_back(median(lengths[kind]).value_or(0), median(work[kind]).value_or(0));
  }
  std::size_t count = 0;
  for (const std::size_t step : std::span(steady.begin(), settled)) {
    const auto [usual_length, usual_work] = usual[steps.kind_of[step]];
    const bool is_short =
        to_double(steps.window(step).length()) < (1 - kLengthTolerance) * usual_length;
    const bool did_usual_work = busy[step] >= kMinShareOfUsualWork * usual_work;
    if (!is_short || !did_usual_work) continue;
    steps.uses[step] = StepUse::kIncomplete;
    ++count;
  }
  if (count == 0) return;
  warnings.push_back({"shortened-steps", "left out " + count_of(count, "leading step") +
                                             " whose start is hidden under earlier device work"});
}

}  // namespace

void mark_whole_steps(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings) {
  steps.uses.assign(steps.ends.size(), StepUse::kSteady);
  mark_incomplete(trace, links, steps, warnings);
  if (trace.work.empty()) {
    handle_host_only(trace, links, steps, warnings);
  } else {
    mark_steps_that_lost_kernels(trace, links, steps, warnings);
  }
  mark_partial(steps, warnings);
  CHECK(steps.steady_count() > 0);
}

void mark_leading_steps(const Trace& trace, const Links& links, std::optional<std::size_t> skip,
                        Steps& steps, Warnings& warnings) {
  if (skip) {
    skip_steps(*skip, steps, warnings);
  } else {
    mark_warmup(trace, steps);
    mark_shortened(trace, links, steps, warnings);
  }
  CHECK(steps.steady_count() > 0);
}

}  // namespace laptime
