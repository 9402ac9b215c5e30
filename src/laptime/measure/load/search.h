// Finds the highest load that meets an SLO. It sends nothing itself.
#pragma once

#include <functional>
#include <optional>

namespace laptime {

struct LoadSearch {
  std::optional<double> highest;  ///< That met it.
  std::optional<double> lowest_missed;
};

/// Doubles or halves from `first` until one level meets it and another does not, then narrows that
/// to 5%, or to neighbours if they are `whole`. It stays within `most`. `meets` gives nothing to
/// stop.
LoadSearch search_load(double first, double most, bool whole,
                       const std::function<std::optional<bool>(double level)>& meets);

}  // namespace laptime
