#include "laptime/analysis/rank/sketcher.h"

#include "laptime/base/sorted.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/frame.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

constexpr std::size_t kMostSlices = 8192;  // of one ledger in one step
constexpr std::size_t kMostWorkLanes = 12;
constexpr std::size_t kWidestName = 200;

std::vector<std::size_t> typical_steps(const Steps& steps) {
  std::vector<std::size_t> steady;
  std::vector<Nanos> times;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (steps.uses[step] != StepUse::kSteady) continue;
    steady.push_back(step);
    times.push_back(steps.window(step).length());
  }
  const std::size_t middle = steady[steady.size() / 2];
  const Nanos usual = spread(std::move(times))->middle;
  const std::size_t nearest = std::ranges::min(steady, {}, [&](std::size_t step) {
    return std::pair(abs(steps.window(step).length() - usual) > usual / 20,
                     std::max(step, middle) - std::min(step, middle));
  });
  return nearest == middle ? std::vector{middle} : std::vector{middle, nearest};
}

Wide busy_time(const SketchLane& lane) {
  Wide total = 0;
  for (const SketchSlice& slice : lane.slices) total += slice.busy.count();
  return total;
}

}  // namespace

Sketcher::Sketcher(const RankFacts& rank) : rank_(rank) {
  if (rank.capture.length() >= kLongestCapture) return;
  for (const std::size_t step : typical_steps(rank.steps)) {
    const Interval window = rank.steps.window(step);
    drafts_.push_back(
        {window,
         {static_cast<std::uint32_t>(step), std::max(0ns, window.start - rank.capture.start)}});
  }
}

std::uint32_t Sketcher::Draft::number(const SketchName& name) {
  const auto [found, is_new] =
      numbers.try_emplace(name, static_cast<std::uint32_t>(numbers.size()));
  if (is_new) sketch.names.push_back(name);
  return found->second;
}

/// The busiest first. Those beyond the most share one lane.
std::vector<SketchLane> Sketcher::work_lanes(Draft& draft) const {
  const std::string noun = rank_.trace.work.empty() ? "thread" : "stream";
  std::vector<std::pair<Wide, SketchLane>> by_time;
  for (auto& [id, slices] : draft.lanes) {
    if (!id) continue;
    const std::string& name = rank_.trace.symbols->lanes[index_of(*id)].name;
    SketchLane lane{ledger_, strip_digits(name).empty() ? join({noun, name}, " ") : name,
                    std::move(slices)};
    by_time.emplace_back(-busy_time(lane), std::move(lane));
  }
  std::ranges::stable_sort(by_time, {}, [](const auto& one) {
    return std::tie(one.first, one.second.name, one.second.slices[0].start);
  });
  std::vector<SketchLane> lanes;
  for (auto& [time, lane] : by_time) {
    if (lanes.size() < kMostWorkLanes) {
      lanes.push_back(std::move(lane));
    } else {
      lanes.back().name = "other " + noun + "s";
      lanes.back().slices.insert(lanes.back().slices.end(), lane.slices.begin(), lane.slices.end());
    }
  }
  for (SketchLane& lane : lanes) put_in_order(lane.slices, &SketchSlice::start);
  return lanes;
}

/// The outermost annotations that `work` was launched in, at the times that it ran.
SketchLane Sketcher::annotation_lane(const SketchLane& work, Draft& draft) const {
  SketchLane lane{ledger_, "annotation"};
  std::map<ScopeId, std::optional<std::uint32_t>> names;
  std::optional<std::uint32_t> open;
  for (const SketchSlice& slice : work.slices) {
    const auto [found, is_new] = names.try_emplace(looks_[slice.name]->scope);
    if (const Scope path = is_new ? rank_.host.scopes().path(found->first) : Scope{};
        !path.empty()) {
      found->second = draft.number({{}, shorten(printable(path[0]), kWidestName)});
    }
    if (found->second && found->second != open) lane.slices.push_back({slice, *found->second});
    open = found->second;
    if (!open) continue;
    SketchSlice& last = lane.slices.back();
    last.end = std::max(last.end, slice.end);
    last.busy = last.length();
  }
  return lane;
}

SketchName Sketcher::name_of_entry(std::uint32_t entry) {
  const Look& look = *looks_[entry];
  const bool idle = look.signature.category == Category::kIdle;
  const auto [detail, is_new] = short_names_.try_emplace(look.detail);
  if (is_new) {
    const std::string_view text = rank_.trace.text(look.detail);
    detail->second =
        shorten(printable(idle ? source_location(text) : short_kernel_name(text)), kWidestName);
  }
  return {look.signature.category,
          shorten(printable(idle ? look.signature.operation : label(look.signature)), kWidestName),
          detail->second};
}

void Sketcher::end_ledger(Draft& draft) {
  std::vector<SketchLane> lanes = work_lanes(draft);
  SketchLane annotations =
      lanes.empty() ? SketchLane{}
                    : annotation_lane(
                          *std::ranges::max_element(
                              lanes, {}, [](const SketchLane& lane) { return lane.slices.size(); }),
                          draft);
  if (const auto idle = draft.lanes.find(std::nullopt); idle != draft.lanes.end()) {
    lanes.push_back({ledger_, "idle", std::move(idle->second)});
  }
  draft.lanes.clear();
  coarsen(lanes, kMostSlices);
  std::vector<std::optional<std::uint32_t>> numbers(looks_.size());
  for (SketchLane& lane : lanes) {
    for (SketchSlice& slice : lane.slices) {
      std::optional<std::uint32_t>& number = numbers[slice.name];
      if (!number) number = draft.number(name_of_entry(slice.name));
      slice.name = *number;
    }
  }
  coarsen({&annotations, 1}, kMostSlices / 16);
  if (!annotations.slices.empty()) draft.sketch.lanes.push_back(std::move(annotations));
  std::ranges::move(lanes, std::back_inserter(draft.sketch.lanes));
}

void Sketcher::end_ledger() {
  for (Draft& draft : drafts_) end_ledger(draft);
  looks_.clear();
  ++ledger_;
}

std::vector<Sketch> Sketcher::finish() && {
  std::vector<Sketch> sketches;
  sketches.reserve(drafts_.size());
  for (Draft& draft : drafts_) sketches.push_back(std::move(draft.sketch));
  return sketches;
}

}  // namespace laptime
