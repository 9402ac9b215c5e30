// The time that a trace's events cover.
#pragma once

#include <algorithm>
#include <mutex>

#include "laptime/model/trace/table_tasks.h"

namespace laptime {

/// Returns the time from the first to the last of the spans that `is_included` accepts. That is
/// called on several threads.
Interval extent_of(const Trace& trace, const auto& is_included) {
  Interval all{kLatestTime, kEarliestTime};
  std::mutex mutex;
  for_each_table_at_once(trace, [&](auto table) {
    Interval own{kLatestTime, kEarliestTime};
    for (const auto& span : trace.*table) {
      if (is_included(span)) own = {std::min(own.start, span.start), std::max(own.end, span.end)};
    }
    const std::scoped_lock lock(mutex);
    all = {std::min(all.start, own.start), std::max(all.end, own.end)};
  });
  if (all.end < all.start) return {};
  return all;
}

/// Returns the time from the trace's first event to its last.
Interval extent(const Trace& trace);

/// Returns whether the extent is empty. That seldom takes more than a few events to tell.
bool takes_no_time(const Trace& trace);

struct Extents {
  Interval all{kLatestTime, kEarliestTime};
  std::vector<Nanos> host_ends;  ///< For each lane, the last end of any event but a device's work.

  template <typename SpanType>
  void include(const PagedTable<SpanType>& spans) {
    for (const Span& span : spans) {
      all = {std::min(all.start, span.start), std::max(all.end, span.end)};
      Nanos& end = host_ends[index_of(span.lane)];
      if (!std::is_same_v<SpanType, Work> && span.end > end) end = span.end;
    }
  }
};

Extents extents(const Trace& trace);

}  // namespace laptime
