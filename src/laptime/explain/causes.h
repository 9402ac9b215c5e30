// The causes of a diff. A cause is a set of changed ledger lines that have one explanation.
//
// Features are worked out once from the matched lines. Detectors make hypotheses of those, and the
// arbiter gives each nanosecond to at most one. What is left is the cause `other`.
#pragma once

#include <map>

#include "laptime/explain/detectors/detectors.h"

namespace laptime {

/// For a change in the work itself: how much there is per step, and how long each unit takes.
struct WorkChange {
  std::string unit;  ///< "TFLOP", "GB", "million elements" or "call".
  double a = 0;
  double b = 0;
  Nanos a_per_unit{};
  Nanos b_per_unit{};
};

struct Cause : Explanation {
  /// The part of each line's change that it explains, by the line's index. They sum to `time`.
  std::map<std::size_t, Nanos> claims;
  std::optional<WorkChange> work;
  std::string step_kind;  ///< The family of steps that it is in; empty if the runs have one.
};

struct DiffOptions {
  VerdictOptions verdict;
  SideNames names;
  Sides<Conditions> conditions;
  Thresholds thresholds;
  std::span<const DiffDetector> detectors = kDiffDetectors;
};

/// Returns the named causes of the changes in `lines`, whose sum must be the judgement's change.
/// The claims on a line have the sign of its change, and do not exceed it.
std::vector<Cause> find_causes(const Job& a, const Job& b, const Judgement& judgement,
                               std::span<const DiffLine> lines, const DiffOptions& options);

/// Returns what two records' clocks or tenants explain of `unexplained`, a change in a step of A's
/// length `step` that no trace shows. The cause has no claims yet.
std::optional<Cause> cause_in_conditions(Nanos unexplained, Nanos step, const DiffOptions& options);

/// Puts the largest first. Under the verdict `unsure`, what is probably noise comes last.
void sort_causes(std::vector<Cause>& causes, Verdict verdict);

}  // namespace laptime
