// Pairs one rank's calls of a collective with another's, on clocks that need not agree.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

/// What can tell a call from its neighbours. Its times are on its own rank's clock.
struct CallRecord : Interval {
  std::uint32_t call = 0;
  std::uint32_t signature = 0;  ///< Equal in calls that can be the same collective.
  std::optional<std::uint32_t> step_number;
  std::optional<std::uint32_t> sequence;
};

using CallList = std::span<const CallRecord>;
using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;  ///< Positions in each list.

/// Pairs calls by their sequence numbers. Without those it pairs them in order within each step,
/// and without steps in order from where the two captures line up. Where a rank lost calls, order
/// means nothing, and the remaining calls are paired by when they ended. The offset between the
/// clocks only breaks ties.
Pairs pair_calls(CallList a, CallList b);

/// Returns whether most pairs ran at the same time, given the best offset between the clocks.
bool run_together(CallList a, CallList b, const Pairs& pairs);

/// Returns how much the distance between the ends of the first calls of each list varies.
std::optional<Nanos> scatter_of_ends(CallList a, CallList b);

}  // namespace laptime
