// Points of which those that nothing beats are joined by a line.
#pragma once

#include "laptime/report/chart.h"

namespace laptime {

/// Those of the front are always named, as are estimates; the others, if they are few.
inline std::vector<PlotSeries> front_series(std::vector<PlotPoint> front,
                                            std::vector<PlotPoint> beaten) {
  constexpr std::size_t kMostNamed = 12;
  std::ranges::stable_sort(front, {}, &PlotPoint::x);
  for (PlotPoint& point : front) point.named = true;
  for (PlotPoint& point : beaten) {
    point.named = point.estimated || front.size() + beaten.size() <= kMostNamed;
  }
  return {{{"Pareto front", Hue::kBlue}, Stroke::kLine, std::move(front)},
          {{"beaten on both", Hue::kGrey}, Stroke::kDots, std::move(beaten)}};
}

}  // namespace laptime
