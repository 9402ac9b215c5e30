// A cause: a group of changed lines with one explanation.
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
  std::map<std::size_t, Nanos> claims;  ///< By position among the diff's lines. They sum to `time`.
  double more_kernels = 0;              ///< Per step in B, on the lines that it claims.
  std::optional<WorkChange> work;
};

/// The causes of the changes in `lines`, by size of effect. One of them is always `other`. Each
/// line's claims sum to its change, and have its sign.
std::vector<Cause> find_causes(const Job& a, const Job& b, const Judgement& judgement,
                               std::span<const DiffLine> lines, const SideNames& names = {});

}  // namespace laptime
