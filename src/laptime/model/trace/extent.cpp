#include "laptime/model/trace/extent.h"

namespace laptime {

Interval extent(const Trace& trace) {
  return extent_of(trace, [](const Span&) { return true; });
}

bool takes_no_time(const Trace& trace) {
  bool has_length = false;
  for_each_table([&](auto table) {
    has_length = has_length || !std::ranges::all_of(trace.*table, &Interval::empty);
  });
  return !has_length && extent(trace).empty();
}

Extents extents(const Trace& trace) {
  Extents found{.host_ends = std::vector(trace.symbols->lanes.size(), kEarliestTime)};
  for_each_table([&](auto table) { found.include(trace.*table); });
  if (found.all.end < found.all.start) found.all = {};
  return found;
}

}  // namespace laptime
