// Compares two runs kind against kind.
//
// A server does not choose its traffic, so it is judged at A's mix of kinds and sizes. A loop does
// choose its kinds, so their mix counts; only the sizes that it happened to draw are made equal.
#pragma once

#include "laptime/analysis/verdict/kind_matching.h"
#include "laptime/analysis/verdict/verdict.h"

namespace laptime {

/// A kind with less of the time than this counts only as a part of its family, and of the whole.
constexpr double kMinShareThatMatters = 0.05;

/// One kind, or one family, in both runs. Times are of one of its steps, in nanoseconds.
struct KindChange {
  std::string name;
  double a_steps = 0;
  double b_steps = 0;
  std::optional<double> a;
  std::optional<double> b;         ///< At A's sizes, if it is compared.
  std::optional<Verdict> verdict;  ///< Absent unless both runs have it.
  std::optional<double> margin;    ///< Half the width of the change's 95% interval.
  double weight = 0;               ///< Its share of A's steps, as far as they are compared.
  double share = 0;                ///< Of a run's time; the larger of the two.
  double ignored_idle = 0;         ///< As in MatchedGroup.
  double more_idle = 0;            ///< Likewise.
};

struct KindComparison : KindMatching {
  bool serves = false;
  std::vector<KindChange> kinds;
  std::vector<KindChange> families;  ///< Those that both runs have.
  std::optional<double> ratio;       ///< B's time over A's, at A's mix of the kinds that both have.
  double compared_share = 0;         ///< Of the time of the run that has less in those kinds.
  bool lacks_like_prompts = false;   ///< A has steps with prompts, and none is compared.
  /// The two runs' steps as they are judged. Their values are what that adds to the mean step.
  Figure judged_a;
  Figure judged_b;
  double more_idle = 0;  ///< The part of their difference that is idle time, as in MatchedGroup.
  bool has_device_moved = false;  ///< A server's device surely works longer, or less.
};

/// Returns nothing where the runs are compared as they are: each has one kind of step, or their
/// kinds are unknown or have nothing to do with each other.
std::optional<KindComparison> compare_kinds(const StepKinds& a, const StepKinds& b,
                                            const VerdictOptions& options);

}  // namespace laptime
