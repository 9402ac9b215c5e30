// The gate: it passes only on evidence that B is not slower. See docs/tasks/gate.md.
#pragma once

#include <string>
#include <vector>

#include "laptime/analysis/verdict/verdict.h"

namespace laptime {

struct Gate {
  double limit = 0;  ///< The slowdown that is allowed, as a fraction of A's step.
  std::vector<std::string> failures;
  std::vector<std::string> caveats;  ///< What a pass does not vouch for.

  [[nodiscard]] bool passed() const { return failures.empty(); }
  [[nodiscard]] std::string reason() const;

  /// "the 5% allowed"
  [[nodiscard]] std::string allowed() const;
};

/// `judgement` is that of these two, with these `options`.
Gate check_gate(const Timing& a, const Timing& b, const Judgement& judgement,
                const VerdictOptions& options, double limit);

}  // namespace laptime
