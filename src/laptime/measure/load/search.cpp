#include "laptime/measure/load/search.h"

#include <algorithm>
#include <cmath>

namespace laptime {

LoadSearch search_load(double first, double most, bool whole,
                       const std::function<std::optional<bool>(double level)>& meets) {
  const double least = whole ? 1 : first / 8;
  LoadSearch found;
  for (double level = std::min(first, most);;) {
    const std::optional<bool> met = meets(level);
    if (!met) return found;
    (*met ? found.highest : found.lowest_missed) = level;
    if (!found.lowest_missed) {
      level = std::min(2 * level, most);
    } else if (!found.highest) {
      level = std::max(level / 2, least);
    } else if (*found.lowest_missed <= 1.05 * *found.highest) {
      return found;
    } else {
      level = (*found.highest + *found.lowest_missed) / 2;
    }
    if (whole) level = std::floor(level);
    if (level == found.highest || level == found.lowest_missed) return found;
  }
}

}  // namespace laptime
