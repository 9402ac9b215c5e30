// The FFN's reference in fp64, for some tokens and some intermediate units. All of it would take
// minutes.
#pragma once

#include "laptime/measure/bench/ffn/layout.h"

namespace laptime::bench {

struct KnownElement {
  std::int64_t row;
  std::int64_t column;
  double value;
};

/// The known elements of each output.
using FfnReference = std::vector<std::vector<KnownElement>>;

/// `inputs` are whole, and not a rank's shard. With dY among them, the reference has the gradients
/// too.
FfnReference ffn_reference(Device& device, const std::vector<Tensor>& inputs);

/// Checks the worst of the outputs' relative L2 errors, over all ranks. Every element must be
/// finite, whether it is known or not.
Check check_ffn(const CaseRanks& case_ranks, const FfnReference& expected, const Shard& shard,
                const std::vector<std::string>& outputs);

}  // namespace laptime::bench
