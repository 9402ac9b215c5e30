// The CPU back end's threads.
#pragma once

#include <functional>

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

using RangeWork = std::function<void(std::int64_t first, std::int64_t last)>;

/// Splits the numbers below `count` among the threads of `device`, at least `grain` to each, and
/// waits.
void in_parallel(Device& device, std::int64_t count, std::int64_t grain, const RangeWork& work);

/// Calls `work` with each row of a tensor, in the same way.
inline void for_each_row(Device& device, const Tensor& tensor, auto&& work) {
  // A thread handles at least this many elements, or waking it would cost more than it saves.
  constexpr std::int64_t kMinElements = 16384;
  in_parallel(device, tensor.rows(), 1 + kMinElements / tensor.columns(),
              [&](std::int64_t first, std::int64_t last) {
                for (std::int64_t row = first; row < last; ++row) work(row);
              });
}

}  // namespace laptime::bench
