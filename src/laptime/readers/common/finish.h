// What every trace reader does with the values that it has read: it checks times, counts the
// events that have none, and normalises the finished Traces.
#pragma once

#include "laptime/model/trace/trace.h"

namespace laptime {

/// The text of a property, such as a version, is cut to this length, since every profile stores it.
constexpr std::size_t kMaxPropertyLength = 256;

/// Returns the interval between two numbers of nanoseconds from a file, or nothing if either is
/// missing or out of range, or the end is before the start.
inline std::optional<Interval> checked_times(std::optional<std::int64_t> start,
                                             std::optional<std::int64_t> end) {
  if (!start || !end || *start <= kEarliestTime.count() || *end < *start ||
      *end >= kLatestTime.count()) {
    return std::nullopt;
  }
  return Interval{Nanos{*start}, Nanos{*end}};
}

/// Returns a file's reading of the host's clock as `Trace::clock_base`, or 0 if it is not valid.
inline Nanos checked_clock_base(std::optional<std::int64_t> nanoseconds) {
  return checked_times(0, nanoseconds).value_or(Interval{}).end;
}

/// Adds the warning for events that had no valid times, if there were any.
void warn_of_missing_times(std::size_t events, Warnings& warnings);

/// Normalises `traces` and drops the empty ones. The first trace gets all the warnings. If no trace
/// is left, it throws an error that names `profiler`.
std::vector<Trace> finish_traces(std::vector<Trace> traces, Warnings warnings,
                                 const std::string& profiler);

}  // namespace laptime
