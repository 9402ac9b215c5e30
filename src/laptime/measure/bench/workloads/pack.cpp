// Packing the active tokens of a padded batch together.
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

double count_misplaced(Device& device, const Operands& operands, const Numbers& mask) {
  const Tensor& states = operands.inputs[0];
  const std::int64_t length = operands.inputs[1].columns();
  const std::size_t width = states.some_rows(0, 1).bytes();
  const Numbers starts = download(device, operands.outputs[1]);
  double wrong = starts[0] != 0 ? 1 : 0;
  std::int64_t next = 0;
  for (std::int64_t sequence = 0; sequence + 1 < std::ssize(starts); ++sequence) {
    const std::span active = std::span(mask).subspan(static_cast<std::size_t>(sequence * length),
                                                     static_cast<std::size_t>(length));
    const std::int64_t count = std::ranges::count(active, 1);
    const std::string padded = download_bytes(device, states.some_rows(sequence * length, length));
    const std::string packed = download_bytes(device, operands.outputs[0].some_rows(next, count));
    std::size_t place = 0;
    for (std::size_t token = 0; token < active.size(); ++token) {
      if (active[token] == 0) continue;
      if (packed.compare(width * place, width, padded, width * token, width) != 0) ++wrong;
      ++place;
    }
    next += count;
    if (starts[static_cast<std::size_t>(sequence) + 1] != static_cast<double>(next)) ++wrong;
  }
  return wrong;
}

/// Inputs: states [B, S, H] and a mask [B, S]. Outputs: the N active states [N, H], and int64
/// cu_seqlens [B + 1].
Problem pose_pack(const Setting& setting) {
  Device& device = setting.device;
  const Point& point = setting.point;
  const Extents places{point.size("batch_size"), point.size("seq_len")};
  const Tensor states =
      random_tensor(device, point.dtype(), {places[0], places[1], point.size("hidden_dim")},
                    {setting.seed_of(0)});
  const Numbers mask = random_mask(states.rows(), point.number("mask_density"), setting.seed_of(1));
  const Tensor packed =
      device.tensor(point.dtype(), {std::ranges::count(mask, 1), states.columns()});
  const Operands operands{{states, upload(device, DType::kUint8, places, mask)},
                          {packed, device.tensor(DType::kInt64, {places[0] + 1})}};
  return {operands,
          {.tokens = static_cast<double>(packed.rows()),
           .bytes = static_cast<double>(2 * packed.bytes() + mask.size())},
          [=, &device](const Call& call) {
            call();
            return exactly(count_misplaced(device, operands, mask));
          }};
}

}  // namespace

Operation pack_operation() {
  return {"pack",
          {dtype_axis().with({"bf16", "", "fp32"}), batch_axis().with({"16", "", "2"}),
           sequence_axis().with({"1024", "", "4"}), hidden_axis(), mask_axis()},
          {{"pack"}},
          pose_pack};
}

}  // namespace laptime::bench
