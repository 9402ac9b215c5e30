// Numbers a job's steps from 0, alike on all ranks, though their captures began at different ones.
#pragma once

#include "laptime/model/profile/profile.h"

namespace laptime {

class StepColumns {
 public:
  explicit StepColumns(const Profile& profile);

  [[nodiscard]] std::size_t of(const RankProfile& rank, std::size_t step) const;
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::vector<std::uint32_t> numbers_;  // the profiler's, in order, if all steps have one
  std::size_t size_ = 0;
};

}  // namespace laptime
