// A rank's steps: where they begin and end on the device, and which of them count.
#pragma once

#include "laptime/analysis/rank/markers.h"
#include "laptime/base/interval_set.h"

namespace laptime {

struct Steps {
  Markers markers;
  /// The markers' times, each moved to the end of the device work that was launched before it.
  std::vector<Nanos> boundaries;
  std::vector<StepUse> uses;
  bool doubtful = false;  ///< Even the steady steps lost too much for their times to be trusted.
  mutable std::size_t last_found = 0;  ///< A hint for `at`, whose times mostly come in order.

  [[nodiscard]] std::size_t size() const { return uses.size(); }
  [[nodiscard]] Interval window(std::size_t step) const {
    return {boundaries[step], boundaries[step + 1]};
  }
  [[nodiscard]] std::size_t steady_count() const;
  [[nodiscard]] std::vector<std::size_t> steady_positions() const;
  /// Returns the mean length of the steady steps.
  [[nodiscard]] Nanos mean_duration() const;
  [[nodiscard]] IntervalSet steady_windows() const;

  /// Returns the step in which the host was at `time`.
  [[nodiscard]] std::optional<std::size_t> at(Nanos time) const;
  [[nodiscard]] bool is_steady_at(Nanos time) const;
  /// Cuts an interval of the host's time where steps begin and end.
  [[nodiscard]] std::vector<Interval> split(Interval interval) const;
};

/// Always finds at least one steady step. Throws if `options` names a marker that the trace lacks.
Steps find_steps(const Trace& trace, const Links& links, const StepOptions& options,
                 Warnings& warnings);

}  // namespace laptime
