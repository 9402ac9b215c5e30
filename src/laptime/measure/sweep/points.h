// Expands a plan's matrix into points, and decides what each runs and in which order.
#pragma once

#include "laptime/measure/sweep/plan.h"

namespace laptime {

/// It is set for a point whose plan uses {port}, and differs from run to run.
constexpr const char* kPortVariable = "LAPTIME_PORT";

/// One combination of the axes' values.
struct SweepPoint {
  PointName name;          ///< Holds no secret.
  VariableChanges values;  ///< By the name of the axis.
  std::string folder;      ///< The name of the point's folder within the sweep's.
  std::optional<int> devices;
  std::string fingerprint;  ///< Changes whenever what the point runs changes.
};

/// Returns the size of the matrix, with its excluded points. Throws if it is too large.
std::size_t count_combinations(const Plan& plan);

/// Returns the points that are not excluded, with the last axis varying fastest. Throws, naming the
/// plan, if a point cannot be run as it is written.
std::vector<SweepPoint> points_of(const Plan& plan);

/// Returns what a point runs, given its record's folder and its server's port.
RunSpec spec_of(const Plan& plan, const SweepPoint& point, const std::string& folder = "{dir}",
                const std::string& port = "{port}");

/// One repeat of one point.
struct ScheduledRun {
  const SweepPoint* point;
  int repeat;  ///< Counts from 1.

  /// Returns the path of the run's record, to be appended to the sweep's folder.
  [[nodiscard]] std::string folder() const {
    return "/" + point->folder + "/" + std::to_string(repeat);
  }
};

/// Runs every point once, then every point again in reverse, and so on, so that drift favours none.
std::vector<ScheduledRun> schedule_of(const std::vector<SweepPoint>& points, int repeats);

}  // namespace laptime
