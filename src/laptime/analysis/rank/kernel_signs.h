// Finds the signs that kernels bear of a switch that is on, or of another user of the device.
#pragma once

#include <map>

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/model/profile/signs.h"

namespace laptime {

/// Returns the kernels that lost a time slice to another process, with the time that each lost. The
/// steps must be in their groups.
std::map<Row, Nanos> find_preempted(const TracedRank& rank);

/// A shorter kernel may end before an ordinary launch has returned.
constexpr Nanos kMinOutlastedKernel = 25us;

/// Returns whether the launch did not return until its kernel had ended.
bool is_blocking_launch(const Call& launch, const Work& kernel);

class KernelSigns {
 public:
  explicit KernelSigns(const TracedRank& rank);

  [[nodiscard]] std::optional<Sign> of(Row work, const Context& context) const;

 private:
  [[nodiscard]] bool fills_empty(Row inner) const;

  const TracedRank& rank_;
  std::map<Row, Nanos> preempted_;
};

}  // namespace laptime
