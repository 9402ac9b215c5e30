// The arbiter: gives each nanosecond to at most one hypothesis.
//
// Hypotheses take their claims in the order of their patterns, whatever order they came in. Their
// side effects come next, and then the general patterns. The gaps between kernels are shared out
// last, among the changes that made them. A hypothesis that ends up too small to name is withdrawn,
// and what it held is open to the others again.
#pragma once

#include <functional>
#include <map>

#include "laptime/explain/hypothesis.h"
#include "laptime/explain/thresholds.h"

namespace laptime {

/// The time that there is to give out.
struct Stakes {
  std::vector<Nanos> amounts;  ///< By line. No award exceeds its line's, or has another sign.
  /// The lines of idle time that depends on how far the host is ahead of the device. Only a diff
  /// has these, and the next four members.
  std::vector<std::size_t> gaps;
  std::vector<double> more_kernels;  ///< By line: how many more B runs per step.
  Nanos launch_cost{};               ///< What one more kernel costs the host.
  bool may_hide_gaps = true;  ///< False where the gaps that work fills would not be there anyway.
  double many_kernels = 0;    ///< So many more are a change in the number of launches.
  std::function<bool(const Hypothesis&, Nanos worth)> is_worth_naming;
};

struct Award {
  const Hypothesis* hypothesis = nullptr;
  std::map<std::size_t, Nanos> claims;  ///< By line.
  Nanos worth{};                        ///< Their sum, less the floors of those lines.
  Nanos in_gaps{};                      ///< The part of that which is idle time that follows.
  double more_kernels = 0;              ///< On the lines that it holds.
};

/// Returns the awards that are worth naming, in the order of their patterns.
std::vector<Award> arbitrate(const Hypotheses& hypotheses, const Stakes& stakes,
                             const Thresholds& thresholds);

}  // namespace laptime
