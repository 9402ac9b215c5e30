// Finds where on the host each step begins.
#pragma once

#include "laptime/analysis/rank/links.h"
#include "laptime/analysis/serving/step_names.h"
#include "laptime/model/profile/profile.h"

namespace laptime {

struct Markers {
  StepSource source = StepSource::kMarkers;
  std::vector<Nanos> times;  ///< The start of each step, then the end of the last.
  std::optional<LaneId> lane;
  std::vector<std::optional<std::uint32_t>> numbers;  ///< The profiler's own, if it has them.
  std::string name;
  /// Much of the loop lies between the end of one marker and the start of the next.
  bool sparse = false;
  std::vector<std::size_t> before_gaps;  ///< Steps after which the profiler's numbering jumps.

  // The rest is for a model that generates tokens, where each step is one pass of the model.
  bool of_passes = false;
  std::vector<ServerStep> stated;  ///< For each step, if the server's annotations mark them.
  /// The steps after which there was no request, and when that began. It lasts to the next step.
  std::map<std::size_t, Nanos> waits;
  std::vector<Interval> sampling;    ///< From the end of a marker until its tokens are in hand.
  std::vector<Interval> scheduling;  ///< From then until the next marker.

  [[nodiscard]] Nanos end_of(std::size_t step) const {
    const auto wait = waits.find(step);
    return wait == waits.end() ? times[step + 1] : wait->second;
  }
};

/// Returns the outermost spans that `matches` accepts, on the lane that has most of them.
template <typename SpanType>
std::vector<Span> outermost_spans(const PagedTable<SpanType>& spans, auto&& matches) {
  std::map<LaneId, std::vector<Span>> by_lane;
  for (const SpanType& span : spans) {
    if (!matches(span)) continue;
    std::vector<Span>& found = by_lane[span.lane];
    if (found.empty() || span.end > found.back().end) found.push_back(span);
  }
  const auto largest =
      std::ranges::max_element(by_lane, {}, [](const auto& lane) { return lane.second.size(); });
  if (largest == by_lane.end()) return {};
  return std::move(largest->second);
}

/// Takes the steps from annotations. Without those it looks for a model's passes or a period in the
/// launches, and failing that the whole capture is one step. Throws if nothing is called `name`.
Markers find_markers(const Trace& trace, const Links& links, const PagedTable<Category>& categories,
                     const std::optional<std::string>& name);

}  // namespace laptime
