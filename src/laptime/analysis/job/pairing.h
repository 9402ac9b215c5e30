// Pairs one rank's calls of a collective with another's, on clocks that need not agree.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

/// A call, by what can tell it from its neighbours. Its times are on its own rank's clock.
struct Entry : Interval {
  std::uint32_t call = 0;
  std::uint32_t signature = 0;  ///< Equal in calls that can be the same collective.
  std::optional<std::uint32_t> step_number;
  std::optional<std::uint32_t> sequence;
};

using Entries = std::span<const Entry>;
using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;  ///< Positions in each list.

/// By sequence number; without those, by order within each step; without steps, by order, from
/// where the two captures line up. Where a rank lost calls, order means nothing, and the rest are
/// paired by when they ended. No choice depends on the offset between the clocks but for ties.
Pairs pair_calls(Entries a, Entries b);

/// Whether most pairs ran at the same time, given the best offset between the clocks.
bool run_together(Entries a, Entries b, const Pairs& pairs);

/// How much the distance between the ends of the first calls of each list varies.
std::optional<Nanos> scatter_of_ends(Entries a, Entries b);

}  // namespace laptime
