// A sketch: the timeline of one step, in so few slices that a profile stays small.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "laptime/base/time.h"
#include "laptime/model/trace/category.h"

namespace laptime {

struct SketchName {
  std::optional<Category> category;  ///< An annotation has none.
  std::string label;
  std::string detail;  ///< The kernel; for idle time, what it is charged to.

  auto operator<=>(const SketchName&) const = default;
};

/// One event, or a run of short ones. Its times count from the start of the step.
struct SketchSlice : Interval {
  std::uint32_t name = 0;  ///< For a run, that of a large part of it.
  std::uint32_t count = 1;
  Nanos busy{};  ///< What its events cover of it.

  bool operator==(const SketchSlice&) const = default;
};

struct SketchLane {
  std::uint32_t ledger = 0;
  std::string name;
  std::vector<SketchSlice> slices;  ///< By start. There is at least one.

  bool operator==(const SketchLane&) const = default;
};

struct Sketch {
  std::uint32_t step = 0;
  Nanos start{};  ///< From the start of the capture.
  std::vector<SketchName> names;
  std::vector<SketchLane> lanes;

  bool operator==(const Sketch&) const = default;
};

/// Merges ever longer runs of neighbours, until the lanes have at most `most` slices in all, or one
/// each. No time is lost, and a slice that is longer than those runs stays as it is.
void coarsen(std::span<SketchLane> lanes, std::size_t most);

}  // namespace laptime
