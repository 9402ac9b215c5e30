// Why one traced run differs from another: one ledger minus the other, and the causes of that.
#pragma once

#include "laptime/explain/causes/cause.h"

namespace laptime {

struct DiffOptions {
  VerdictOptions verdict;
  SideNames names;
};

/// It refers to both jobs, which must outlive it.
struct Diff {
  const Job& a;
  const Job& b;
  DiffOptions options;
  Judgement judgement;
  std::vector<DiffLine> lines;  ///< Their changes sum to the judgement's.
  std::vector<Cause> causes;    ///< And so do these.
  Warnings warnings;
  /// If the judgement is not of the traces: what A's time, and then B's, has beyond its ledger.
  std::shared_ptr<const std::array<Line, 2>> untraced;
};

Diff diff(const Job& a, const Job& b, const DiffOptions& options = {});

/// Makes `traced` account for `whole`, a judgement of the same runs by their logs or wall times.
/// What the traces do not show becomes one more line, which the cause `other` claims.
void account_for(const Judgement& whole, Diff& traced);

}  // namespace laptime
