// Finds the lasting changes and the slow drifts in a series of measurements, one for each run.
#pragma once

#include <span>
#include <vector>

namespace laptime {

/// Fewer runs than this cannot show a level on each side of a change.
constexpr std::size_t kMinRunsForChange = 6;

/// Places are positions in the series, and sizes are in its unit.
struct ChangePoint {
  std::size_t at = 0;        ///< The first changed run.
  std::size_t earliest = 0;  ///< `at` could be any run from here to `latest`.
  std::size_t latest = 0;    ///< A drift ends here.
  bool is_drift = false;
  double size = 0;
  double sharpness = 0;  ///< Its size over the noise.
};

struct SeriesFit {
  std::vector<ChangePoint> changes;  ///< In order.
  std::vector<double> levels;        ///< What each run would have measured without noise.
  std::vector<bool> outliers;
  double noise = 0;  ///< The standard deviation of the other runs about their levels.
};

struct ChangeLimits {
  double min_size = 0;     ///< Smaller changes are none. It must be above 0.
  std::size_t series = 1;  ///< How many are watched, since they share one rate of false alarms.
};

/// There must be a value.
SeriesFit find_change_points(std::span<const double> values, const ChangeLimits& limits);

}  // namespace laptime
