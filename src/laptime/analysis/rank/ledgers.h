// Builds a rank's ledgers: one for each device, or one of the host if no device did work.
#pragma once

#include "laptime/analysis/rank/sketcher.h"

namespace laptime {

/// Makes a ledger from what `book` puts into a LedgerBuilder. If that has too many lines, it is
/// booked a second time, so that the heaviest are the ones that stay apart.
BuiltLedgers build_ledger(const TracedRank& rank, ScopeTimes& scope_times, Sketcher& sketcher,
                          const auto& book) {
  std::optional<LedgerBuilder> builder;
  book(builder.emplace(rank.trace, rank.steps, rank.host, LineLimit{}));
  if (std::optional<LineLimit> limit = builder->fairer_limit()) {
    sketcher.restart_ledger();
    book(builder.emplace(rank.trace, rank.steps, rank.host, std::move(*limit)));
  }
  sketcher.end_ledger();
  return std::move(*builder).finish(scope_times);
}

std::vector<BuiltLedgers> device_ledgers(const TracedRank& rank, ScopeTimes& scope_times,
                                         Sketcher& sketcher);

/// Operators stand in for kernels, each with its self time.
BuiltLedgers host_ledger(const TracedRank& rank, ScopeTimes& scope_times, Sketcher& sketcher);

}  // namespace laptime
