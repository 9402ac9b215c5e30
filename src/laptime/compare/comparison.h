// The one comparison of two Runs. `diff` shows it; `compare`, `sweep` and the dashboard of `bench`
// make one for each run against its baseline.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/compare/options.h"

namespace laptime {

struct RatioInterval {
  double low = 0;
  double high = 0;
};

/// Something that the steps which the hook found do not show.
struct BlindSpot {
  std::string reason;
  std::optional<Nanos> time;  ///< What it may add to the change from A to B, if that is known.
};

struct Comparison {
  Metric metric = Metric::kTime;
  Verdict verdict = Verdict::kUnsure;
  bool is_noisy = false;  ///< The noise is a reason that the verdict is unsure.
  /// How many times as long B takes as A. For a throughput, that is A's over B's. Steps of several
  /// kinds or sizes are taken as the verdict takes them.
  std::optional<double> ratio;
  std::optional<double> speedup;          ///< Its inverse, without a second rounding.
  std::optional<RatioInterval> interval;  ///< 95%
  bool between_runs = false;              ///< Otherwise the interval is of the noise within a run.
  /// Whether the ratio may be quoted: it is of whole steps, and both runs did their work.
  bool is_sound = true;
  std::vector<BlindSpot> blind_spots;
  std::optional<Judgement> of_steps;  ///< Unless figures alone were compared.
  std::vector<Difference> doubts;     ///< What the verdict weighed beside the two means.

  // Each of these is `ratio`, unless the runs were compared kind against kind.
  [[nodiscard]] std::optional<double> ratio_of_means() const;
  [[nodiscard]] std::optional<double> like_for_like_ratio() const;
};

/// Compares B with A by `metric`, or by their steps if there is none. Returns nothing if they
/// cannot be compared: one lacks the figure, or one's is of a step and the other's of a request.
std::optional<Comparison> compare_runs(const Run& a, const Run& b, std::optional<Metric> metric,
                                       const CompareOptions& options);

/// The two runs' steps, as they are judged. Both must have steps.
struct JudgedSteps {
  JudgedSteps(const Run& run_a, const Run& run_b, const VerdictOptions& options);

  Timing a;
  Timing b;
  Judgement judgement;
};

}  // namespace laptime
