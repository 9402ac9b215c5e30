// A ledger summed into compute, communication, copies and idle time.
#pragma once

#include <optional>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// Compute, comm, copies and idle time sum to the step.
struct Breakdown {
  Nanos step{};
  Nanos compute{};
  Nanos comm{};
  Nanos copy{};
  Nanos idle{};
  /// The two parts of `comm`, which are unknown if no collective was matched with other ranks'. A
  /// call that was not matched counts as transfer.
  std::optional<Nanos> transfer;
  std::optional<Nanos> waiting;
};

Breakdown breakdown(const Ledger& ledger);

}  // namespace laptime
