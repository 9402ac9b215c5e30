// A rank's steps: where they begin and end on the device, and which of them count.
#pragma once

#include "laptime/analysis/rank/markers.h"
#include "laptime/base/windows.h"

namespace laptime {

struct Steps {
  Markers markers;
  /// `markers.times`, each moved to the end of the work launched before it.
  std::vector<Nanos> boundaries;
  std::vector<StepUse> uses;
  bool doubtful = false;  ///< Even the steady steps lost too much for their times to be trusted.
  mutable std::size_t last_found = 0;  ///< Where `at` looks first.

  [[nodiscard]] std::size_t size() const { return uses.size(); }
  [[nodiscard]] Interval window(std::size_t step) const {
    return {boundaries[step], boundaries[step + 1]};
  }
  [[nodiscard]] std::size_t steady_count() const;
  [[nodiscard]] Nanos mean_duration() const;
  [[nodiscard]] Windows steady_windows() const;

  /// The step in which the host was at `time`.
  [[nodiscard]] std::optional<std::size_t> at(Nanos time) const;
  [[nodiscard]] bool is_steady_at(Nanos time) const;
  /// A stretch of the host's time, cut where steps begin and end.
  [[nodiscard]] std::vector<Interval> split(Interval interval) const;
};

Steps find_steps(const Trace& trace, const Links& links, const StepOptions& options,
                 Warnings& warnings);

}  // namespace laptime
