// Plots a Pareto front as a line, and the points that it dominates as dots.
#pragma once

#include "laptime/report/chart.h"

namespace laptime {

/// The front's points are always named, as are estimates. The others are named if they are few.
inline std::vector<PlotSeries> front_series(std::vector<PlotPoint> front,
                                            std::vector<PlotPoint> dominated) {
  constexpr std::size_t kMaxNamed = 12;  // more names would overlap
  const bool are_few = front.size() + dominated.size() <= kMaxNamed;
  std::ranges::stable_sort(front, {}, &PlotPoint::x);
  for (PlotPoint& point : front) point.named = true;
  for (PlotPoint& point : dominated) point.named = point.estimated || are_few;
  return {{{"Pareto front", Hue::kBlue}, Stroke::kLine, std::move(front)},
          {{"beaten on both", Hue::kGrey}, Stroke::kDots, std::move(dominated)}};
}

}  // namespace laptime
