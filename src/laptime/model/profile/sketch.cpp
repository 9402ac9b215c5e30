#include "laptime/model/profile/sketch.h"

namespace laptime {
namespace {

SketchSlice as_one_slice(std::span<const SketchSlice> run, std::vector<Nanos>& busy_by_name) {
  SketchSlice whole{run[0], run[0].name, 0};
  for (const SketchSlice& slice : run) {
    whole.end = std::max(whole.end, slice.end);
    whole.count += slice.count;
    whole.busy = std::min(whole.busy + slice.busy, whole.length());
    Nanos& busy = busy_by_name[slice.name];
    busy = std::min(busy + slice.busy, whole.length());
    if (busy > busy_by_name[whole.name]) whole.name = slice.name;
  }
  for (const SketchSlice& slice : run) busy_by_name[slice.name] = 0ns;
  return whole;
}

void merge_runs(std::vector<SketchSlice>& slices, Nanos grain, std::vector<Nanos>& busy_by_name) {
  std::size_t kept = 0;
  for (std::size_t first = 0, end = 0; first < slices.size(); first = end) {
    const auto fits = [&](std::size_t i) { return slices[i].end - slices[first].start <= grain; };
    for (++end; fits(first) && end < slices.size() && fits(end);) ++end;
    slices[kept++] = as_one_slice(std::span(slices).subspan(first, end - first), busy_by_name);
  }
  slices.resize(kept);
}

}  // namespace

void coarsen(std::span<SketchLane> lanes, std::size_t most) {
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
  for (Nanos grain = length / static_cast<Nanos::rep>(4 * most + 1);
       count > std::max(most, lanes.size()); grain += grain / 4 + 1ns) {
    count = 0;
    for (SketchLane& lane : lanes) {
      merge_runs(lane.slices, grain, busy_by_name);
      count += lane.slices.size();
    }
  }
  for (SketchLane& lane : lanes) lane.slices.shrink_to_fit();
}

}  // namespace laptime
