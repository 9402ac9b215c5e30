#include "laptime/model/profile/sketch.h"

namespace laptime {
namespace {

/// Merges `neighbours` into one slice, named after the busiest of them. `busy_by_name` is scratch
/// space, which holds only zeros between calls.
SketchSlice merge_slices(std::span<const SketchSlice> neighbours,
                         std::vector<Nanos>& busy_by_name) {
  SketchSlice whole{neighbours[0], neighbours[0].name, 0};
  for (const SketchSlice& slice : neighbours) {
    whole.end = std::max(whole.end, slice.end);
    whole.count += slice.count;
    whole.busy = std::min(whole.busy + slice.busy, whole.length());
    Nanos& busy = busy_by_name[slice.name];
    busy = std::min(busy + slice.busy, whole.length());
    if (busy > busy_by_name[whole.name]) whole.name = slice.name;
  }
  for (const SketchSlice& slice : neighbours) busy_by_name[slice.name] = 0ns;
  return whole;
}

/// Merges each sequence of neighbouring slices that fits within `grain`.
void merge_neighbours(std::vector<SketchSlice>& slices, Nanos grain,
                      std::vector<Nanos>& busy_by_name) {
  std::size_t kept = 0;
  std::size_t first = 0;
  while (first < slices.size()) {
    const auto fits = [&](std::size_t i) { return slices[i].end - slices[first].start <= grain; };
    std::size_t end = first + 1;
    while (fits(first) && end < slices.size() && fits(end)) ++end;
    slices[kept++] = merge_slices(std::span(slices).subspan(first, end - first), busy_by_name);
    first = end;
  }
  slices.resize(kept);
}

}  // namespace

void coarsen(std::span<SketchLane> lanes, std::size_t max_slices) {
  std::size_t count = 0;
  std::size_t names = 0;
  Nanos length{};
  for (const SketchLane& lane : lanes) {
    count += lane.slices.size();
    for (const SketchSlice& slice : lane.slices) {
      names = std::max<std::size_t>(names, slice.name + 1);
      length = std::max(length, slice.end);
    }
  }
  std::vector<Nanos> busy_by_name(names);
  // The grain starts at a quarter of an even division, and grows by a quarter in each round, so
  // that little more is merged than must be.
  Nanos grain = length / static_cast<Nanos::rep>(4 * max_slices + 1);
  while (count > std::max(max_slices, lanes.size())) {
    count = 0;
    for (SketchLane& lane : lanes) {
      merge_neighbours(lane.slices, grain, busy_by_name);
      count += lane.slices.size();
    }
    grain += grain / 4 + 1ns;
  }
  for (SketchLane& lane : lanes) lane.slices.shrink_to_fit();
}

}  // namespace laptime
