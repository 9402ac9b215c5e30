#include "laptime/analysis/steps.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "laptime/base/statistics.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr double kWarmupFactor = 1.25;
constexpr double kWarmupFactorBeforeLast = 2;

std::vector<Nanos> device_boundaries(const Trace& trace, const Links& links,
                                     const Markers& markers) {
  const std::vector<Nanos>& times = markers.times;
  std::vector<Nanos> boundaries = times;
  if (markers.source == StepSource::kWholeCapture) return boundaries;
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const auto next = std::ranges::upper_bound(times, links.launched[i]) - times.begin();
    if (next == std::ssize(times)) continue;
    Nanos& boundary = boundaries[static_cast<std::size_t>(next)];
    boundary = std::max(boundary, trace.work[i].end);
  }
  std::partial_sum(boundaries.begin(), boundaries.end(), boundaries.begin(),
                   [](Nanos a, Nanos b) { return std::max(a, b); });
  return boundaries;
}

std::vector<double> count_by_step(const Steps& steps, const std::vector<Nanos>& times) {
  std::vector<double> counts(steps.size());
  for (const Nanos time : times) {
    if (const auto step = steps.at(time)) ++counts[*step];
  }
  return counts;
}

/// For each step, whether it ran operators of a kind that launches kernels elsewhere in the trace.
std::vector<bool> should_have_launched(const Trace& trace, const Links& links, const Steps& steps) {
  const Nesting<Operator> nesting(trace.operators);
  std::set<std::pair<StringId, ArgumentsId>> launching;
  for (Row row = 0; row < trace.calls.size(); ++row) {
    if (!links.has_work[row] || trace.calls[row].kind != CallKind::kLaunch) continue;
    const Row op = nesting.around(trace.calls[row]);
    if (op != kNoRow) launching.emplace(trace.operators[op].name, trace.operators[op].arguments);
  }
  std::vector<bool> should(steps.size());
  for (const Operator& op : trace.operators) {
    const auto step = steps.at(op.start);
    if (step && launching.contains({op.name, op.arguments})) should[*step] = true;
  }
  return should;
}

/// A full buffer or a cut file loses launches along with their kernels. That shows as steps whose
/// operators launch nothing, after one that launched less than usual.
void mark_silent_losses(const Trace& trace, const Links& links, const std::vector<double>& launched,
                        Steps& steps) {
  const bool any_silent = std::ranges::count(launched, 0) > 0;
  if (!any_silent && !trace.cut_short) return;
  const std::vector<bool> should = should_have_launched(trace, links, steps);
  std::vector<double> usual = launched;
  std::erase(usual, 0);
  const double usual_count = median(usual).value_or(0);
  bool next_is_lost = trace.cut_short;
  for (std::size_t step = steps.size(); step-- > 0;) {
    const bool silent = launched[step] == 0;
    const bool lost = (silent && should[step]) || (next_is_lost && launched[step] < usual_count);
    if (lost) steps.uses[step] = StepUse::kLostKernels;
    next_is_lost = lost && silent;
  }
}

void mark_unusable(const Trace& trace, const Links& links, Steps& steps, Warnings& warnings) {
  if (steps.markers.source == StepSource::kPeriod) steps.uses.back() = StepUse::kIncomplete;
  if (trace.work.empty()) {
    if (trace.cut_short && steps.size() > 1) steps.uses.back() = StepUse::kIncomplete;
    if (links.lost.empty()) return;
    warnings.push_back({"missing-kernels",
                        "no device work was recorded, though the host launched " +
                            count_of(links.lost.size(), "kernel") + "; the ledger is the host's"});
    return;
  }
  const std::vector<double> launched = count_by_step(steps, links.launched);
  const std::vector<double> lost = count_by_step(steps, links.lost);
  if (launched.back() == 0) steps.uses.back() = StepUse::kNoWork;
  mark_silent_losses(trace, links, launched, steps);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (lost[step] > 0) steps.uses[step] = StepUse::kLostKernels;
  }
  const auto affected = std::ranges::count(steps.uses, StepUse::kLostKernels);
  const bool none_whole = steps.steady_count() == 0;
  if (none_whole) {
    // Means need a step, so those that are most nearly whole are kept.
    const double most = *std::ranges::max_element(launched);
    for (std::size_t step = 0; step < steps.size(); ++step) {
      if (launched[step] >= 0.99 * most) steps.uses[step] = StepUse::kSteady;
    }
  }
  if (affected == 0 && links.lost.empty()) return;
  const char* outcome = none_whole ? "no step is whole, so some idle time may be lost work"
                                   : "such steps are left out of means";
  const std::string what =
      links.lost.empty() ? "launches and their kernels are missing"
                         : "the trace lacks " + count_of(links.lost.size(), "launched kernel");
  warnings.push_back(
      {"missing-kernels", affected == 0 ? what + ", all outside the steps"
                                        : fmt::format("{} in {} of {}; {}", what, affected,
                                                      count_of(steps.size(), "step"), outcome)});
}

void mark_warmup(std::optional<std::size_t> skip, Steps& steps, Warnings& warnings) {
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
  const std::size_t first_steady =
      skip ? std::min(*skip, usable.back()) : usable[warmup_count(durations)];
  for (const std::size_t step : usable) {
    if (step < first_steady) steps.uses[step] = StepUse::kWarmup;
  }
}

}  // namespace

std::size_t Steps::steady_count() const {
  return static_cast<std::size_t>(std::ranges::count(uses, StepUse::kSteady));
}

Nanos Steps::mean_duration() const {
  Nanos total{};
  for (std::size_t step = 0; step < size(); ++step) {
    if (uses[step] == StepUse::kSteady) total += window(step).length();
  }
  return rounded_mean(total.count(), static_cast<Wide>(steady_count()));
}

std::optional<std::size_t> Steps::at(Nanos time) const {
  if (markers.source == StepSource::kWholeCapture) return 0;
  const auto next = std::ranges::upper_bound(markers.times, time);
  if (next == markers.times.begin() || next == markers.times.end()) return std::nullopt;
  return static_cast<std::size_t>(next - markers.times.begin() - 1);
}

bool Steps::is_steady_at(Nanos time) const {
  const auto step = at(time);
  return step && uses[*step] == StepUse::kSteady;
}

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

Steps find_steps(const Trace& trace, const Links& links, const StepOptions& options,
                 Warnings& warnings) {
  Steps steps{find_markers(trace, links, options.marker)};
  steps.boundaries = device_boundaries(trace, links, steps.markers);
  steps.uses.assign(steps.boundaries.size() - 1, StepUse::kSteady);
  if (steps.markers.source == StepSource::kWholeCapture) {
    warnings.push_back({"no-steps",
                        "no steps are marked and the work does not repeat, so the whole capture is "
                        "one step; --step NAME takes an annotation as the step"});
  } else if (steps.markers.source == StepSource::kPeriod) {
    warnings.push_back(
        {"inferred-steps", fmt::format("no steps are marked; the work repeats {} times, and each "
                                       "repeat is taken as a step",
                                       steps.size())});
  }
  mark_unusable(trace, links, steps, warnings);
  mark_warmup(options.skip, steps, warnings);
  return steps;
}

}  // namespace laptime
