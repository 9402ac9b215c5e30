// The causes of a slowdown that a search has found, from two traced runs.
#pragma once

#include "laptime/explain/diff.h"
#include "laptime/measure/bisect/bisect.h"

namespace laptime {

class TracedCauses {
 public:
  /// The search has its answer already, so traces that cannot be read only add a warning.
  TracedCauses(const std::optional<TracedPair>& pair, const SearchLimits& limits, SideNames names,
               Warnings& warnings);
  TracedCauses(const TracedCauses&) = delete;
  TracedCauses& operator=(const TracedCauses&) = delete;
  ~TracedCauses() = default;

  /// Returns null if there are no traces.
  [[nodiscard]] const Diff* diff() const { return diff_ ? &*diff_ : nullptr; }

 private:
  Job fast_;
  Job slow_;
  std::optional<Diff> diff_;
};

}  // namespace laptime
