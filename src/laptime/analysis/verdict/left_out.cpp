#include "laptime/analysis/verdict/left_out.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// Compiling, compiling again for the new state's layout, and autotuning. More is a level of its
// own.
constexpr std::size_t kMaxExcusedWarmups = 3;
// What warming up or profiling adds to one step varies by up to this share between equal runs.
constexpr double kVariationOfOverhead = 0.75;

constexpr std::array kLeftOutReasons{ExclusionReason::kWarmup,      ExclusionReason::kProfiler,
                                     ExclusionReason::kLostKernels, ExclusionReason::kNoEnd,
                                     ExclusionReason::kEarlierRun,  ExclusionReason::kAfterTrace};

std::string left_out_words(ExclusionReason reason, double steps) {
  const double count = std::max(std::round(steps), 1.0);
  switch (reason) {
    case ExclusionReason::kWarmup: return count_of(count, "warm-up step");
    case ExclusionReason::kProfiler: return count_of(count, "profiled step");
    case ExclusionReason::kLostKernels: return count_of(count, "step") + " that lost kernels";
    case ExclusionReason::kEarlierRun: return count_of(count, "step") + " before it began afresh";
    case ExclusionReason::kAfterTrace: return count_of(count, "step") + " after the trace";
    default: return count_of(count, "incomplete step");
  }
}

/// Decides which left-out steps are excused. A's own warm-up sets the terms for both sides.
class Excuses {
 public:
  explicit Excuses(const Coverage& a) : processes_(a.processes) {
    for (const ExcludedStep& step : a.left_out) {
      if (step.reason == ExclusionReason::kProfiler) was_profiled_ = true;
      if (step.reason == ExclusionReason::kWarmup) warmups_ = std::max(warmups_, step.place + 1);
    }
  }

  [[nodiscard]] bool cover(const ExcludedStep& step) const {
    if (step.is_explained) return true;
    if (step.reason == ExclusionReason::kProfiler) return !was_profiled_;
    if (step.reason != ExclusionReason::kWarmup || step.process >= processes_) return false;
    // A mean does not show that only the first of its steps was slow.
    const bool is_first_alone = step.place == 0 && !step.is_mean;
    return is_first_alone || step.place < std::min(warmups_, kMaxExcusedWarmups);
  }

 private:
  std::size_t processes_;
  std::size_t warmups_ = 0;
  bool was_profiled_ = false;
};

struct ExtraTime {
  double time = 0;
  double steps = 0;
};

/// How much more than A's an equal run may lose in such steps.
double variation_of(const ExtraTime& in_a, ExclusionReason reason) {
  if (reason != ExclusionReason::kWarmup && reason != ExclusionReason::kProfiler) return 0;
  return kVariationOfOverhead * in_a.time / std::sqrt(std::max(in_a.steps, 1.0));
}

}  // namespace

HiddenTime hidden_time(const Coverage& a, double a_step, const Coverage& b, double b_step) {
  const Excuses excuses(a);
  // A step that is left out and short may just be cut, so it is no sign of speed.
  const auto excess_of = [&](const Coverage& side, ExclusionReason reason, bool excused) {
    ExtraTime excess;
    for (const ExcludedStep& step : side.left_out) {
      const double more = step.excess.value_or(step.time - a_step);
      if (step.reason != reason || excuses.cover(step) != excused || more <= 0) continue;
      excess.time += step.weight * more;
      excess.steps += step.weight;
    }
    return excess;
  };
  HiddenTime hidden;
  ExtraTime total{(b_step - a_step) * b.counted, b.counted};
  std::vector<std::string> counted;
  std::vector<std::string> excused;
  for (const ExclusionReason reason : kLeftOutReasons) {
    const ExtraTime in_a = excess_of(a, reason, false);
    const ExtraTime in_b = excess_of(b, reason, false);
    ExtraTime forgiven = excess_of(b, reason, true);
    forgiven.time = std::max(forgiven.time - excess_of(a, reason, true).time, 0.0);
    const double more = in_b.time - in_a.time;
    if (more > variation_of(in_a, reason)) {
      total.time += more;
      total.steps += in_b.steps;
      counted.push_back(left_out_words(reason, in_b.steps));
    } else if (more > 0) {
      forgiven.time += more;
      forgiven.steps += in_b.steps;
    }
    if (forgiven.time > 0) {
      hidden.excused += forgiven.time;
      excused.push_back(left_out_words(reason, forgiven.steps));
    }
  }
  hidden.change = b_step - a_step;
  if (!counted.empty()) hidden.change = total.time / total.steps;
  hidden.steps = list_in_words(counted, counted.size());
  hidden.excused_steps = list_in_words(excused, excused.size());
  return hidden;
}

}  // namespace laptime
