// Settles many clocks against each other, from bounds on pairs of them.
#pragma once

#include <cstdint>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

/// Clock `to` is at most `most` ahead of clock `from`.
struct ClockLink {
  Nanos cost{};  ///< Bounds are added up along the cheapest way.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Nanos most{};
  Nanos scatter{};
  /// How likely the bound is to lie far above the truth, against other links. Where it is 0
  /// throughout, the truth is midway between the bounds.
  double looseness = 0;
};

struct ClockReading {
  std::uint32_t frame = 0;  ///< The first of the clocks that it is bounded against, both ways.
  Nanos lead{};             ///< Over that first one.
  Nanos estimate{};         ///< Its lead over the clock that most of the frame share.
  Nanos offset{};           ///< The same if the bounds rule out 0, or else 0.
  Nanos scatter{};
};

/// `weights` has the number of ranks that each clock stands for.
std::vector<ClockReading> settle_clocks(const std::vector<std::size_t>& weights,
                                        const std::vector<ClockLink>& links);

/// A sum of clock readings and offsets, kept within what two readings can differ by.
Nanos bounded_sum(Nanos a, Nanos b);

}  // namespace laptime
