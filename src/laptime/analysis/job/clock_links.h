// Works out the offsets of many clocks from bounds on pairs of them.
//
// Each bound is a link from one clock to another. Adding links up along the most certain path
// bounds any clock against a reference, from above and from below, and its offset lies between the
// two. Clocks that are bounded against each other in both directions form a frame.
#pragma once

#include <cstdint>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

/// Says that clock `to` is at most `max_lead` ahead of clock `from`.
struct ClockLink {
  Nanos cost{};  ///< How uncertain the bound is. Bounds are added up along the cheapest path.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Nanos max_lead{};
  Nanos scatter{};
  /// How likely the bound is to lie far above the truth, relative to other links. Where it is 0 on
  /// both paths, the truth is taken to be midway between the bounds.
  double looseness = 0;
};

struct ClockSolution {
  std::uint32_t frame = 0;  ///< The first clock of its frame.
  Nanos lead{};             ///< How far it is ahead of that first clock.
  Nanos estimate{};         ///< How far it is ahead of the clock that most of the frame share.
  Nanos offset{};           ///< The estimate if the bounds rule out 0, or else 0.
  Nanos scatter{};
};

/// Returns a solution for each clock. `weights` has the number of ranks that each clock stands for.
std::vector<ClockSolution> solve_clocks(const std::vector<std::size_t>& weights,
                                        const std::vector<ClockLink>& links);

/// Adds clock readings or offsets, and keeps the sum within what two readings can differ by.
Nanos bounded_sum(Nanos a, Nanos b);

}  // namespace laptime
