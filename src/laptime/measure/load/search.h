// Finds the highest load that meets an SLO. It sends nothing itself.
#pragma once

#include <functional>
#include <optional>

namespace laptime {

struct LoadSearch {
  std::optional<double> highest;        ///< The highest level that met the SLO.
  std::optional<double> lowest_missed;  ///< The lowest level that missed it.
};

/// Doubles or halves the level from `first` until one level meets the SLO and another does not.
/// Then bisects until the two are close, or are neighbours if levels are `whole` numbers. No level
/// exceeds `max_level`. `meets` returns nothing to stop the search.
LoadSearch search_load(double first, double max_level, bool whole,
                       const std::function<std::optional<bool>(double level)>& meets);

}  // namespace laptime
