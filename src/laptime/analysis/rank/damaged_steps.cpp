#include "laptime/analysis/rank/damaged_steps.h"

#include <fmt/format.h>

#include "laptime/analysis/rank/losses.h"
#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// A step that has this share of its kernels is so nearly whole that its time can be trusted.
constexpr double kNearlyWhole = 0.99;
// A step without work that is within this factor of the usual length probably ran the usual work.
constexpr double kUsualLengthFactor = 1.25;
// Whole steps launch about as many kernels as each other, so one with less than this lost some.
constexpr double kMinShareOfLaunches = 0.9;

/// Numbers of kernels, by step.
struct KernelCounts {
  std::vector<double> recorded;
  std::vector<double> lost;
};

std::vector<double> count_by_step(const Steps& steps, const PagedTable<Nanos>& times) {
  std::vector<double> counts(steps.size());
  for (const Nanos time : times) {
    if (const auto step = steps.at(time)) ++counts[*step];
  }
  return counts;
}

/// A profiler may stop recording the device while it goes on with the markers. The last steps then
/// take their usual time with no work, and the step before them may have only a part of its own.
void count_unrecorded_end(const Steps& steps, KernelCounts& counts) {
  const std::vector<double>& recorded = counts.recorded;
  std::size_t end = steps.size();  // of the steps that have work
  while (end > 0 && recorded[end - 1] == 0) --end;
  if (end < 2 || steps.size() - end < 2) return;
  std::vector<double> lengths;
  for (std::size_t step = 0; step < end; ++step) {
    lengths.push_back(to_double(steps.window(step).length()));
  }
  const double usual = median(lengths).value();
  for (std::size_t step = end; step + 1 < steps.size(); ++step) {
    const double length = to_double(steps.window(step).length());
    if (length > kUsualLengthFactor * usual || length * kUsualLengthFactor < usual) return;
  }
  const double expected = std::ranges::min(std::span(recorded).first(end - 1));
  for (std::size_t step = end - 1; step < steps.size(); ++step) {
    if (recorded[step] < kMinShareOfLaunches * expected) {
      counts.lost[step] += expected - recorded[step];
    }
  }
}

/// A step with no work at all lost a kernel for each operator of a kind that launches one
/// elsewhere.
void count_in_empty_steps(const Trace& trace, const Links& links, const Steps& steps,
                          KernelCounts& counts) {
  if (std::ranges::count(counts.recorded, 0) == 0) return;
  const auto expected = count_by_step(steps, launching_operators(trace, links.has_work));
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (counts.recorded[step] == 0) counts.lost[step] += expected[step];
  }
}

/// In a truncated file with no operators to go by, nothing shows that the step of the last launch,
/// or any later step, is whole.
void count_beyond_truncation(const Trace& trace, const Links& links, const Steps& steps,
                             KernelCounts& counts) {
  if (!trace.cut_short || !trace.operators.empty() ||
      steps.markers.source != StepSource::kMarkers) {
    return;
  }
  Nanos last_launch = kEarliestTime;
  for (Row row = 0; row < trace.work.size(); ++row) {
    if (trace.work[row].kind == WorkKind::kKernel && links.launch[row] != kNoRow) {
      last_launch = std::max(last_launch, links.launched[row]);
    }
  }
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (steps.markers.times[step + 1] > last_launch) {
      counts.lost[step] += std::max(counts.recorded[step], 1.0);
    }
  }
}

/// A mean needs a step, so if none is whole, the steps with the most kernels are kept.
void keep_fullest(const KernelCounts& counts, Steps& steps) {
  const double fullest = std::ranges::max(counts.recorded);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const double recorded = counts.recorded[step];
    if (recorded < kNearlyWhole * fullest) continue;
    const bool lost_only_a_few = steps.uses[step] == StepUse::kLostKernels &&
                                 recorded >= kNearlyWhole * (recorded + counts.lost[step]);
    if (!lost_only_a_few) steps.doubtful = true;
    steps.uses[step] = StepUse::kSteady;
  }
}

std::string describe_losses(const Links& links) {
  if (links.lost_with_launch < links.lost.size() || links.lost.empty()) {
    return "launches and their kernels are missing";
  }
  std::string lack = "the trace lacks " + count_of(links.lost_with_launch, "launched kernel");
  if (links.partial_replays == 0) return lack;
  return fmt::format("judging by {} with fewer kernels than others in the same time, {}",
                     count_of(links.partial_replays, "graph replay"), lack);
}

}  // namespace

void mark_steps_that_lost_kernels(const Trace& trace, const Links& links, Steps& steps,
                                  Warnings& warnings) {
  CHECK(!trace.work.empty());
  KernelCounts counts{count_by_step(steps, links.launched), count_by_step(steps, links.lost)};
  if (counts.recorded.back() == 0) steps.uses.back() = StepUse::kNoWork;
  count_unrecorded_end(steps, counts);
  count_in_empty_steps(trace, links, steps, counts);
  count_beyond_truncation(trace, links, steps, counts);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (counts.lost[step] > 0) steps.uses[step] = StepUse::kLostKernels;
  }
  const auto affected = std::ranges::count(steps.uses, StepUse::kLostKernels);
  const char* outcome = "such steps are left out of means";
  if (steps.steady_count() == 0) {
    keep_fullest(counts, steps);
    outcome = "no step is whole, so step times may be short and idle time may be lost work";
  }
  if (affected > 0) {
    warnings.push_back(
        {"missing-kernels", fmt::format("{} in {} of {}; {}", describe_losses(links), affected,
                                        count_of(steps.size(), "step"), outcome)});
  } else if (links.lost_with_launch > 0) {
    warnings.push_back({"missing-kernels", describe_losses(links) + ", all outside the steps"});
  }
}

}  // namespace laptime
