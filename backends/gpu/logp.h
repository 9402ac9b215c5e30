// The fused log-probability, which the GRPO loss uses too.
#pragma once

#include "laptime/measure/bench/backend/tensor.h"

namespace laptime::bench {

/// Writes 0 where an id is outside the vocabulary, or where a mask is given and has 0.
void start_logp(const Tensor& logits, const std::int64_t* ids, const std::uint8_t* mask,
                float scale, float* logp);

}  // namespace laptime::bench
