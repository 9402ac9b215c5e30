// One job's ledger minus another's.
#pragma once

#include "laptime/compare/comparability.h"
#include "laptime/compare/gate.h"
#include "laptime/explain/causes/cause.h"

namespace laptime {

struct DiffOptions {
  VerdictOptions verdict;
  std::optional<double> fail_above;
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
  std::vector<Difference> comparability;
  std::optional<Gate> gate;
  Warnings warnings;
};

Diff diff(const Job& a, const Job& b, const DiffOptions& options = {});

}  // namespace laptime
