// The last steps of every reader.
#pragma once

#include "laptime/model/trace/trace.h"

namespace laptime {

/// From two numbers in a file, if they can be a start and an end.
inline std::optional<Interval> checked_times(std::optional<std::int64_t> start,
                                             std::optional<std::int64_t> end) {
  if (!start || !end || *start <= kEarliestTime.count() || *end < *start ||
      *end >= kLatestTime.count()) {
    return std::nullopt;
  }
  return Interval{Nanos{*start}, Nanos{*end}};
}

/// Adds the warning for events that had no valid times, if there were any.
void note_timeless(std::size_t events, Warnings& warnings);

/// Normalises `traces` and drops those that are empty; the first gets all the warnings. If none is
/// left, it throws, saying that there were no usable events of `profiler`'s.
std::vector<Trace> finish_traces(std::vector<Trace> traces, Warnings warnings,
                                 const std::string& profiler);

}  // namespace laptime
