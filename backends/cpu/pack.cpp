// Packing: one thread numbers the active rows, and then all copy them.
#include <cstring>

#include "backends/common/kernels.h"
#include "backends/cpu/threads.h"

namespace laptime::bench {

Kernel bind_pack(Device& device, const Operands& operands) {
  const Tensor mask = operands.inputs.at(1);
  const Tensor sources = device.tensor(DType::kInt64, {mask.count()});
  const auto launch = [=, &device, states = operands.inputs.at(0), packed = operands.outputs.at(0),
                       starts = operands.outputs.at(1)] {
    const std::int64_t length = mask.columns();
    std::int64_t next = 0;
    starts.as<std::int64_t>()[0] = 0;
    for (std::int64_t sequence = 0; sequence < mask.rows(); ++sequence) {
      for (std::int64_t token = sequence * length; token < (sequence + 1) * length; ++token) {
        if (mask.as<std::uint8_t>()[token] != 0) sources.as<std::int64_t>()[next++] = token;
      }
      starts.as<std::int64_t>()[sequence + 1] = next;
    }
    const std::size_t bytes = states.some_rows(0, 1).bytes();
    for_each_row(device, packed, [&](std::int64_t row) {
      std::memcpy(
          packed.as<char>() + static_cast<std::size_t>(row) * bytes,
          states.as<char>() + static_cast<std::size_t>(sources.as<std::int64_t>()[row]) * bytes,
          bytes);
    });
  };
  return {launch, "scan, then copy"};
}

}  // namespace laptime::bench
