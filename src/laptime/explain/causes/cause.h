// The causes of a diff. A cause is a set of changed ledger lines that have one explanation.
#pragma once

#include <map>

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/explain/explanation.h"
#include "laptime/explain/match.h"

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
  double more_kernels = 0;  ///< How many more kernels B runs per step on the lines that it claims.
  std::optional<WorkChange> work;
  std::string step_kind;  ///< The family of steps that it is in; empty if the runs have one.
};

/// Returns the cause that claims whatever `named` leave of each line.
Cause other_cause(const std::vector<Cause>& named, std::span<const DiffLine> lines, Nanos change);

/// Returns the causes of the changes in `lines`, the largest effect first. One of them is always
/// `other`. The claims on a line sum to its change, and have its sign. The lines' changes must sum
/// to the judgement's, and then so do the causes.
std::vector<Cause> find_causes(const Job& a, const Job& b, const Judgement& judgement,
                               std::span<const DiffLine> lines, const SideNames& names = {});

}  // namespace laptime
