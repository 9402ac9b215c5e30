// Checks whether the bits of the FFN's results change with the layout, a repeat, the direction or
// the batch. The same path is run once on a single device, and each rank compares its shard with
// that.
#pragma once

#include "laptime/measure/bench/ffn/model.h"
#include "laptime/measure/bench/ffn/reference.h"

namespace laptime::bench {

/// The FFN at one point, as one rank holds it.
struct Ffn {
  Layout layout;
  Shard shard;
  FfnCommunicators communicators;
  std::vector<Tensor> whole_inputs;
  Operands own;
  FfnReference expected;
};

/// Returns the inputs, with newly allocated outputs to match.
Operands ffn_operands(Device& device, std::vector<Tensor> inputs);
std::vector<std::string> download_outputs(Device& device, const Operands& operands);

/// Binds one of the two paths, with a check that counts its mismatches. The deterministic path
/// fails if it has any.
Candidate bind_checked_ffn(const Setting& setting, const std::shared_ptr<const Ffn>& ffn,
                           bool deterministic);

}  // namespace laptime::bench
