// A copy within the device's memory, which gives the ceiling of bandwidth.
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

/// Input and output: fp32 [bytes / 4].
Problem pose_copy(const Setting& setting) {
  Device& device = setting.device;
  const Tensor from = random_tensor(
      device, DType::kFp32, {(setting.point.size("size_bytes") + 3) / 4}, {setting.seed_of(0)});
  const Tensor to = device.tensor(from.dtype, from.shape);
  return {{{from}, {to}},
          {.bytes = 2 * static_cast<double>(from.bytes())},
          [=, &device](const Call& call) {
            call();
            if (device.checksum(to) == device.checksum(from)) return exactly(0);
            return Check{"the copy differs from its source"};
          }};
}

}  // namespace

Operation copy_operation() {
  return {"copy", {bytes_axis()}, {{"copy"}}, pose_copy};
}

}  // namespace laptime::bench
