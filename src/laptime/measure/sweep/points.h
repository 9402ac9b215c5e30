// A plan's points, what each runs, and the order of their runs.
#pragma once

#include "laptime/measure/sweep/plan.h"

namespace laptime {

struct SweepPoint {
  PointName name;          ///< Redacted.
  VariableChanges values;  ///< By axis.
  std::string folder;
  std::optional<int> devices;
  std::string fingerprint;  ///< It changes with what the point runs.
};

/// Those that are not excluded. The last axis varies fastest. Throws, naming the plan, for one that
/// cannot be run as it is written.
std::vector<SweepPoint> points_of(const Plan& plan);

/// What a point runs, with its record's folder and its server's port.
RunSpec spec_of(const Plan& plan, const SweepPoint& point, const std::string& folder = "{dir}",
                const std::string& port = "{port}");

struct Turn {
  const SweepPoint* point;
  int repeat;  ///< From 1.

  [[nodiscard]] std::string folder() const {
    return "/" + point->folder + "/" + std::to_string(repeat);
  }
};

/// Every point once, then every point again in reverse, and so on, so that drift favours none.
std::vector<Turn> schedule_of(const std::vector<SweepPoint>& points, int repeats);

}  // namespace laptime
