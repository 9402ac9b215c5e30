// The gate: it passes only on evidence that B is not slower. See docs/tasks/gate.md.
//
// The verdict rests on the best evidence that two runs share. The gate asks more: all that they
// share must pass, be it traces, logs, wall times or benchmarks' results.
#pragma once

#include "laptime/compare/comparison.h"

namespace laptime {

struct Gate {
  double limit = 0;  ///< The slowdown that is allowed, as a fraction of A's step.
  std::vector<std::string> failures;
  std::vector<std::string> caveats;  ///< What a pass does not vouch for.

  [[nodiscard]] bool passed() const { return failures.empty(); }
  [[nodiscard]] std::string reason() const;

  /// In noise of more than this share of the time, means may agree by chance, and are no evidence.
  [[nodiscard]] double max_noise(const VerdictOptions& options) const {
    return std::max(limit, options.threshold);
  }
  /// "the 5% allowed"
  [[nodiscard]] std::string allowed() const;
};

/// `comparison` is that of these two runs, with these options.
Gate check_gate(const Run& a, const Run& b, const Comparison& comparison,
                const CompareOptions& options, double limit);

}  // namespace laptime
