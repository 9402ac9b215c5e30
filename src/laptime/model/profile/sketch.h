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

/// One event, or several short ones merged. Its times count from the start of the step.
struct SketchSlice : Interval {
  std::uint32_t name = 0;  ///< For merged events, the name that has much of their time.
  std::uint32_t count = 1;
  Nanos busy{};  ///< How much of the slice its events cover.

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

/// Merges neighbouring slices into ever longer ones, until the lanes have at most `max_slices` in
/// all, or one each. No time is lost, and a slice that is longer than the merged ones stays as it
/// is.
void coarsen(std::span<SketchLane> lanes, std::size_t max_slices);

}  // namespace laptime
