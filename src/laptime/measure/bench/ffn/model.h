// One rank's part of Y = (silu(X Wg') * (X Wu')) Wd', as a list of kernels and collectives.
#pragma once

#include "laptime/measure/bench/ffn/layout.h"

namespace laptime::bench {

/// A group of one rank is null.
struct FfnGroups {
  std::shared_ptr<Group> tensor;
  std::shared_ptr<Group> context;
  bool sequence = false;
};

/// Every rank of the team must call it.
FfnGroups split_team(const Team& team, const Layout& layout);

/// The operands are those of a Shard. With only Y among the outputs, there is no backward pass.
///
/// On the deterministic path no bit depends on the layout or on the batch. Every sum over the
/// intermediate width is made of kSlices sums in fp32, which one fixed tree joins, within a rank
/// and then across ranks. Libraries only move the parts. Every other sum is made whole by one rank,
/// in one order.
Kernel bind_ffn(Device& device, const FfnGroups& groups, const Operands& operands,
                bool deterministic);

}  // namespace laptime::bench
