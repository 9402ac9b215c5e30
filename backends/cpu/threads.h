// The CPU back end's threads.
#pragma once

#include <functional>

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

using RangeWork = std::function<void(std::int64_t first, std::int64_t last)>;

/// Shares the numbers below `count` among the threads of `device`, at least `grain` to each, and
/// waits.
void in_parallel(Device& device, std::int64_t count, std::int64_t grain, const RangeWork& work);

/// The same, for the rows of a tensor.
inline void for_each_row(Device& device, const Tensor& tensor, auto&& work) {
  in_parallel(device, tensor.rows(), 1 + 16384 / tensor.columns(),
              [&](std::int64_t first, std::int64_t last) {
                for (std::int64_t row = first; row < last; ++row) work(row);
              });
}

}  // namespace laptime::bench
