#include "laptime/analysis/rank/sketcher.h"

#include "laptime/base/sorted.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/frame.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

// Sketches are stored in the profile and drawn on a page, so their size is bounded.
constexpr std::size_t kMaxSlices = 8192;  // of one ledger in one step
constexpr std::size_t kMaxAnnotationSlices = kMaxSlices / 16;
// A step of very many events is coarsened in stages, so that they are never all in memory.
constexpr std::size_t kMaxDraftSlices = 32 * kMaxSlices;
constexpr std::size_t kMaxWorkLanes = 12;
constexpr std::size_t kMaxNameWidth = 200;
// A step is typical if it differs from the median by no more than the median divided by this.
constexpr int kTypicalStepDivisor = 20;

std::string display_name(std::string_view text) {
  return shorten(printable(text), kMaxNameWidth);
}

std::vector<std::size_t> typical_steps(const Steps& steps) {
  const std::vector<std::size_t> steady = steps.steady_positions();
  std::vector<Nanos> times;
  for (const std::size_t step : steady) times.push_back(steps.window(step).length());
  const Nanos usual = spread(std::move(times)).value().middle;
  const std::size_t middle = steady[steady.size() / 2];
  const std::size_t nearest = std::ranges::min(steady, {}, [&](std::size_t step) {
    const bool is_unusual = abs(steps.window(step).length() - usual) > usual / kTypicalStepDivisor;
    return std::pair(is_unusual, std::max(step, middle) - std::min(step, middle));
  });
  if (nearest == middle) return {middle};
  return {middle, nearest};
}

Int128 busy_time(const SketchLane& lane) {
  Int128 total = 0;
  for (const SketchSlice& slice : lane.slices) total += slice.busy.count();
  return total;
}

}  // namespace

Sketcher::Sketcher(const TracedRank& rank) : rank_(rank) {
  if (rank.capture.length() >= kMaxCaptureLength) return;
  for (const std::size_t step : typical_steps(rank.steps)) {
    const Interval window = rank.steps.window(step);
    drafts_.push_back(
        {window,
         {static_cast<std::uint32_t>(step), std::max(0ns, window.start - rank.capture.start)}});
  }
}

void Sketcher::add(const LedgerBuilder& builder, LedgerBuilder::EntryId entry,
                   std::optional<LaneId> lane, Interval interval, StringId detail) {
  for (Draft& draft : drafts_) {
    const Interval inside = intersect(interval, draft.window);
    if (inside.empty()) continue;
    if (entry.number >= labels_.size()) labels_.resize(entry.number + 1);
    if (!labels_[entry.number]) {
      labels_[entry.number] = {builder.signature(entry),
                               builder.has_own_names(entry) ? detail : StringId{},
                               builder.scope(entry)};
    }
    const Nanos origin = draft.window.start;
    draft.lanes[lane].push_back(
        {{inside.start - origin, inside.end - origin}, entry.number, 1, inside.length()});
    if (++draft.slice_count == kMaxDraftSlices) draft.shrink();
  }
}

void Sketcher::Draft::shrink() {
  std::vector<SketchLane> all;
  for (auto& [id, slices] : lanes) {
    stable_sort_by(slices, &SketchSlice::start);
    all.push_back({.slices = std::move(slices)});
  }
  coarsen(all, kMaxDraftSlices / 4);
  auto coarse = all.begin();
  for (auto& [id, slices] : lanes) slices = std::move((coarse++)->slices);
  slice_count = kMaxDraftSlices / 4;
}

std::uint32_t Sketcher::Draft::number(const SketchName& name) {
  const auto [found, is_new] =
      numbers.try_emplace(name, static_cast<std::uint32_t>(numbers.size()));
  if (is_new) sketch.names.push_back(name);
  return found->second;
}

/// Returns the lanes of work, the busiest first. Lanes beyond the limit are merged into the last.
std::vector<SketchLane> Sketcher::work_lanes(Draft& draft) const {
  const std::string noun = rank_.trace.work.empty() ? "thread" : "stream";
  std::vector<std::pair<Int128, SketchLane>> by_time;
  for (auto& [id, slices] : draft.lanes) {
    if (!id) continue;
    std::string name = rank_.trace.symbols->lanes[index_of(*id)].name;
    if (strip_digits(name).empty()) name = join({noun, name}, " ");
    SketchLane lane{ledger_, std::move(name), std::move(slices)};
    by_time.emplace_back(-busy_time(lane), std::move(lane));
  }
  std::ranges::stable_sort(by_time, {}, [](const auto& one) {
    return std::tie(one.first, one.second.name, one.second.slices[0].start);
  });
  std::vector<SketchLane> lanes;
  for (auto& [time, lane] : by_time) {
    if (lanes.size() < kMaxWorkLanes) {
      lanes.push_back(std::move(lane));
    } else {
      lanes.back().name = "other " + noun + "s";
      lanes.back().slices.insert(lanes.back().slices.end(), lane.slices.begin(), lane.slices.end());
    }
  }
  for (SketchLane& lane : lanes) stable_sort_by(lane.slices, &SketchSlice::start);
  return lanes;
}

/// Returns a lane of the outermost annotations that `work` was launched in, at the times that it
/// ran.
SketchLane Sketcher::annotation_lane(const SketchLane& work, Draft& draft) const {
  SketchLane lane{ledger_, "annotation"};
  std::map<ScopeId, std::optional<std::uint32_t>> names;
  std::optional<std::uint32_t> open;
  for (const SketchSlice& slice : work.slices) {
    const ScopeId scope = labels_[slice.name].value().scope;
    const auto [found, is_new] = names.try_emplace(scope);
    std::optional<std::uint32_t>& name = found->second;
    if (is_new) {
      const Scope path = rank_.host.scopes().path(scope);
      if (!path.empty()) name = draft.number({{}, display_name(path[0])});
    }
    if (name && name != open) lane.slices.push_back({slice, *name});
    open = name;
    if (!open) continue;
    SketchSlice& last = lane.slices.back();
    last.end = std::max(last.end, slice.end);
    last.busy = last.length();
  }
  return lane;
}

SketchName Sketcher::name_of_entry(std::uint32_t entry) {
  const Label& entry_label = labels_[entry].value();
  const Signature& signature = entry_label.signature;
  const bool is_idle = signature.category == Category::kIdle;
  const auto [detail, is_new] = short_names_.try_emplace(entry_label.detail);
  if (is_new) {
    const std::string_view text = rank_.trace.text(entry_label.detail);
    if (is_idle) {
      detail->second = display_name(source_location(text));
    } else {
      detail->second = display_name(short_kernel_name(text));
    }
  }
  if (is_idle) return {signature.category, display_name(signature.operation), detail->second};
  return {signature.category, display_name(label(signature)), detail->second};
}

void Sketcher::end_ledger(Draft& draft) {
  std::vector<SketchLane> lanes = work_lanes(draft);
  SketchLane annotations;
  if (!lanes.empty()) {
    const auto slice_count = [](const SketchLane& lane) { return lane.slices.size(); };
    annotations = annotation_lane(*std::ranges::max_element(lanes, {}, slice_count), draft);
  }
  if (const auto idle = draft.lanes.find(std::nullopt); idle != draft.lanes.end()) {
    lanes.push_back({ledger_, "idle", std::move(idle->second)});
  }

  coarsen(lanes, kMaxSlices);
  std::vector<std::optional<std::uint32_t>> numbers(labels_.size());
  for (SketchLane& lane : lanes) {
    for (SketchSlice& slice : lane.slices) {
      std::optional<std::uint32_t>& number = numbers[slice.name];
      if (!number) number = draft.number(name_of_entry(slice.name));
      slice.name = *number;
    }
  }
  coarsen({&annotations, 1}, kMaxAnnotationSlices);
  if (!annotations.slices.empty()) draft.sketch.lanes.push_back(std::move(annotations));
  std::ranges::move(lanes, std::back_inserter(draft.sketch.lanes));
}

void Sketcher::restart_ledger() {
  for (Draft& draft : drafts_) {
    draft.lanes.clear();
    draft.slice_count = 0;
  }
  labels_.clear();
}

void Sketcher::end_ledger() {
  for (Draft& draft : drafts_) end_ledger(draft);
  restart_ledger();
  ++ledger_;
}

std::vector<Sketch> Sketcher::finish() && {
  std::vector<Sketch> sketches;
  sketches.reserve(drafts_.size());
  for (Draft& draft : drafts_) sketches.push_back(std::move(draft.sketch));
  return sketches;
}

}  // namespace laptime
