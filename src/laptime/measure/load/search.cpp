#include "laptime/measure/load/search.h"

#include <algorithm>
#include <cmath>

namespace laptime {
namespace {

// Each level costs a whole round, and levels that are closer than this differ mostly by noise.
constexpr double kSearchResolution = 1.05;
// A round takes ever longer as its rate falls, so the search gives up after three halvings.
constexpr double kMinShareOfFirstRate = 1.0 / 8;

}  // namespace

LoadSearch search_load(double first, double max_level, bool whole,
                       const std::function<std::optional<bool>(double level)>& meets) {
  const double min_level = whole ? 1 : first * kMinShareOfFirstRate;
  LoadSearch found;
  double level = std::min(first, max_level);
  while (true) {
    const std::optional<bool> met = meets(level);
    if (!met) return found;
    if (*met) {
      found.highest = level;
    } else {
      found.lowest_missed = level;
    }
    if (!found.lowest_missed) {
      level = std::min(2 * level, max_level);
    } else if (!found.highest) {
      level = std::max(level / 2, min_level);
    } else if (*found.lowest_missed <= kSearchResolution * *found.highest) {
      return found;
    } else {
      level = (*found.highest + *found.lowest_missed) / 2;
    }
    if (whole) level = std::floor(level);
    if (level == found.highest || level == found.lowest_missed) return found;
  }
}

}  // namespace laptime
