#include "laptime/analysis/operations/paged_attention.h"

#include "laptime/model/trace/dtype.h"

namespace laptime {

Cost paged_attention_cost(const PagedAttention& call, std::string_view dtype,
                          const ServedBatch& batch) {
  const bool is_for_all = call.tokens >= static_cast<double>(batch.tokens());
  double queries = 0;
  double keys = 0;
  double pairs = 0;
  for (const PhaseRequests& phase : {batch.prefill, batch.decode}) {
    if (phase.count == 0 || !(is_for_all || call.tokens == static_cast<double>(phase.tokens))) {
      continue;
    }
    if (phase.pairs == 0) return {};
    queries += static_cast<double>(phase.tokens);
    keys += static_cast<double>(phase.keys);
    pairs += static_cast<double>(phase.pairs);
  }
  if (pairs == 0 || queries > call.tokens) return {};
  Cost cost{4 * call.heads * call.width * pairs};
  if (const auto element = dtype_size(dtype); element && call.key_heads > 0) {
    cost.bytes = *element * 2 * call.width * (call.heads * queries + call.key_heads * keys);
  }
  return cost;
}

}  // namespace laptime
