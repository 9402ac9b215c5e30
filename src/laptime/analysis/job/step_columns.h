// Numbers a job's steps from 0, so that a step has the same number on every rank even if their
// captures began at different steps.
#pragma once

#include "laptime/model/profile/profile.h"

namespace laptime {

class StepColumns {
 public:
  explicit StepColumns(const Profile& profile);

  /// Returns the column of the rank's step at position `step`.
  [[nodiscard]] std::size_t of(const RankProfile& rank, std::size_t step) const;
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::vector<std::uint32_t> numbers_;  // the profiler's, sorted; empty unless all steps have one
  std::size_t size_ = 0;
};

}  // namespace laptime
