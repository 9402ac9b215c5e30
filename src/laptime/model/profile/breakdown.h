// A ledger in five figures.
#pragma once

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// Compute, comm, copies and idle time sum to the step.
struct Breakdown {
  Nanos step{};
  Nanos compute{};
  Nanos comm{};
  Nanos copy{};
  Nanos idle{};
  /// The parts of `comm`, unless no collective was matched. What was not counts as transfer.
  std::optional<Nanos> transfer;
  std::optional<Nanos> waiting;
};

Breakdown breakdown(const Ledger& ledger);

}  // namespace laptime
