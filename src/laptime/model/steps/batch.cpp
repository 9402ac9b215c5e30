#include "laptime/model/steps/batch.h"

#include <algorithm>

namespace laptime {

std::vector<std::int64_t> decoding_requests(std::span<const ServedBatch> batches) {
  std::vector<std::int64_t> requests(batches.size());
  std::int64_t later = 0;
  for (std::size_t step = batches.size(); step-- > 0;) {
    const ServedBatch& batch = batches[step];
    later = std::max<std::int64_t>(later - batch.prefill.count, 0);
    if (batch.decode.count > 0) later = batch.decode.count;
    requests[step] = later;
  }
  return requests;
}

}  // namespace laptime
