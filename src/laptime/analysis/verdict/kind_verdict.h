// The verdict on like steps. A device repeats its times far better than a host does, so it decides
// within the host's noise.
#pragma once

#include "laptime/analysis/verdict/like_for_like.h"

namespace laptime {

/// A host so unsteady as to move a step by more than this share leaves its time unknown.
constexpr double kMaxNoiseOfHost = 0.25;
/// A change in the device's time is sure from this many standard errors.
constexpr double kSureErrors = 3;

/// A weighted sum of the means of one run's groups.
struct GroupSum {
  explicit GroupSum(const StepKinds& run)
      : kinds(&run), weights(run.groups.size()), noisy(weights) {}

  void add(std::size_t group, double weight, double time, bool is_noisy = true) {
    value += weight * time;
    weights[group] += weight;
    if (is_noisy) noisy[group] += weight;
  }

  const StepKinds* kinds;
  double value = 0;
  std::vector<double> weights;
  std::vector<double> noisy;  ///< The weights of the groups whose noise counts.
  double guess = 0;           ///< A further standard error.
};

/// A mean step of some of A's groups, and what stands against it in B.
struct LikeSteps {
  GroupSum a;
  GroupSum b;
  double share = 0;  ///< Of A's steps.
  double ignored_idle = 0;
  double more_idle = 0;
  double more_busy = 0;
};

/// Returns whether a server's device surely works longer, or less, by more than the threshold.
bool has_device_moved(const LikeSteps& like, const VerdictOptions& options);

/// `a` and `b` are the two sums of `like`, with their noise.
Verdict verdict_on_like_steps(const LikeSteps& like, const Figure& a, const Figure& b,
                              const VerdictOptions& options);

/// Returns what the kinds say of a change from the step `a` to `b` that is within the noise of the
/// whole. One family's noise need not hide another's sure change.
Verdict verdict_in_noise(const KindComparison& kinds, double a, double b,
                         const VerdictOptions& options);

}  // namespace laptime
