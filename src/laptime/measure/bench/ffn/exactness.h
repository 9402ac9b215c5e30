// Whether a path's bits depend on the layout, the run, the direction or the batch.
#pragma once

#include "laptime/measure/bench/ffn/model.h"
#include "laptime/measure/bench/ffn/reference.h"

namespace laptime::bench {

/// The FFN at one point, as one rank holds it.
struct Ffn {
  Layout layout;
  Shard shard;
  FfnGroups groups;
  std::vector<Tensor> whole_inputs;
  Operands own;
  FfnTruth truth;
};

/// Room for the outputs that go with these inputs.
Operands ffn_operands(Device& device, std::vector<Tensor> inputs);
std::vector<std::string> download_outputs(Device& device, const Operands& operands);

/// A path, with a check that counts its mismatches. The deterministic one fails if it has any.
Candidate bind_checked_ffn(const Setting& setting, const std::shared_ptr<const Ffn>& ffn,
                           bool deterministic);

}  // namespace laptime::bench
