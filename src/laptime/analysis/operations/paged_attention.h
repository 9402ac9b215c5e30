// The cost of attention over a paged cache, from the sums in a server's annotation of its step.
#pragma once

#include "laptime/model/steps/batch.h"
#include "laptime/model/trace/signature.h"

namespace laptime {

/// It is unknown unless the batch has its sums, and the call is for all of its tokens or for those
/// of one phase. Each query is taken to see all keys before it, and the cache to be of `dtype`.
Cost paged_attention_cost(const PagedAttention& call, std::string_view dtype,
                          const ServedBatch& batch);

}  // namespace laptime
