// Cuts a series into the flat and the sloping segments that fit it best.
#pragma once

#include <span>
#include <vector>

#include "laptime/base/statistics.h"

namespace laptime {

/// The points of a series that count, by their positions in it.
struct SeriesPoints {
  std::vector<double> positions;
  std::vector<double> values;

  [[nodiscard]] std::size_t size() const { return values.size(); }
};

struct FittedSegment {
  std::size_t first = 0;  ///< These are indices into the points.
  std::size_t end = 0;
  FittedLine line;  ///< Its slope is 0 unless it drifts.

  [[nodiscard]] std::size_t size() const { return end - first; }
  [[nodiscard]] bool drifts() const { return line.slope != 0; }
};

/// A slope costs this much of what a further segment does, which also has a place to choose.
constexpr double kCostOfSlope = 0.8;

FittedSegment flat_segment(const SeriesPoints& points, std::size_t first, std::size_t end);

/// Returns the segments with the least sum of squared errors, where each costs `penalty` more.
/// There must be a point.
std::vector<FittedSegment> best_segments(const SeriesPoints& points, double penalty);

}  // namespace laptime
