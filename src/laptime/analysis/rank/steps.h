// A rank's steps: where they begin and end on the device, and which of them count.
#pragma once

#include "laptime/analysis/rank/markers.h"
#include "laptime/base/interval_set.h"

namespace laptime {

struct Steps {
  Markers markers;
  /// The markers' times, each moved to the end of the device work that was launched before it.
  std::vector<Nanos> boundaries;
  std::vector<Nanos> ends;  ///< Each is the next boundary, unless a server then had no request.
  std::vector<StepUse> uses;
  /// The kinds of step, and for each step its kind, its size and its group if it is steady.
  std::vector<StepKind> kinds;
  std::vector<std::uint32_t> kind_of;
  std::vector<double> sizes;
  std::vector<std::uint32_t> group_of;
  std::vector<std::vector<std::uint32_t>> groups;  ///< The steps of each.
  bool doubtful = false;  ///< Even the steady steps lost too much for their times to be trusted.
  PerSeat<std::size_t> last_found;  ///< A hint for `at`, whose times mostly come in order.

  [[nodiscard]] std::size_t size() const { return uses.size(); }
  [[nodiscard]] Interval window(std::size_t step) const { return {boundaries[step], ends[step]}; }
  [[nodiscard]] std::size_t steady_count() const;
  [[nodiscard]] std::vector<std::size_t> steady_positions() const;
  [[nodiscard]] IntervalSet steady_windows() const;

  /// Returns the step in which the host was at `time`.
  [[nodiscard]] std::optional<std::size_t> at(Nanos time) const;
  /// Returns that step only if it is steady.
  [[nodiscard]] std::optional<std::size_t> steady_at(Nanos time) const;
  /// Cuts an interval of the host's time where steps begin and end.
  [[nodiscard]] std::vector<Interval> split(Interval interval) const;
};

/// Tells which steps are whole, of which it finds at least one; their kinds and their warm-up are
/// left to `sort_into_kinds`. Throws if `options` names a marker that the trace lacks.
Steps find_steps(const Trace& trace, const Links& links, const PagedTable<Category>& categories,
                 const StepOptions& options, Warnings& warnings);

}  // namespace laptime
