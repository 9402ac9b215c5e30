// The FFN in fp64, for some tokens and some intermediate units. All of it would take minutes.
#pragma once

#include "laptime/measure/bench/ffn/layout.h"

namespace laptime::bench {

struct KnownElement {
  std::int64_t row;
  std::int64_t column;
  double value;
};

/// For each output.
using FfnTruth = std::vector<std::vector<KnownElement>>;

/// From the whole inputs. With dY among them, it has the gradients too.
FfnTruth ffn_truth(Device& device, const std::vector<Tensor>& inputs);

/// The worst of the outputs' relative L2 errors, over all ranks. Every element must be finite,
/// whether it is known or not.
Check check_ffn(const Team& team, const FfnTruth& truth, const Shard& shard,
                const std::vector<std::string>& outputs);

}  // namespace laptime::bench
