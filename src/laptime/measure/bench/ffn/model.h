// One rank's part of Y = (silu(X Wg') * (X Wu')) Wd', as a list of kernels and collectives.
#pragma once

#include "laptime/measure/bench/ffn/layout.h"

namespace laptime::bench {

/// The communicators of one rank. One that would hold a single rank is null.
struct FfnCommunicators {
  std::shared_ptr<Communicator> tensor;
  std::shared_ptr<Communicator> context;
  bool sequence = false;
};

/// Every rank of the case must call it.
FfnCommunicators split_communicator(const CaseRanks& case_ranks, const Layout& layout);

/// The operands are those of a Shard. With only Y among the outputs, there is no backward pass.
///
/// On the deterministic path, no bit depends on the layout or on the batch. Every sum over the
/// intermediate width is made of kSlices sums in fp32. One fixed tree adds those up, within a rank
/// and then across ranks, and the collectives only move the parts. Every other sum is computed
/// whole by one rank, in one order.
Kernel bind_ffn(Device& device, const FfnCommunicators& communicators, const Operands& operands,
                bool deterministic);

}  // namespace laptime::bench
