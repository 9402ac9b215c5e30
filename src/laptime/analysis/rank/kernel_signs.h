// Finds the signs that kernels bear of a switch that is on, or of another user of the device.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/model/profile/signs.h"

namespace laptime {

class KernelSigns {
 public:
  explicit KernelSigns(const TracedRank& rank);

  [[nodiscard]] std::optional<Sign> of(Row work, const Context& context) const;

 private:
  [[nodiscard]] bool fills_empty(Row inner) const;

  const TracedRank& rank_;
  std::vector<bool> preempted_;  // by work
};

}  // namespace laptime
