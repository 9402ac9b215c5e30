// The log-probability of one chosen token at each position.
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

// The result is fp32 whatever the logits are, and this allows some of its roundings.
constexpr double kMaxLogpError = 2e-6;

/// Inputs: logits [B, S, V] and ids [B, S]. Output: fp32 [B, S].
Problem pose_logp(const Setting& setting) {
  Device& device = setting.device;
  const Point& point = setting.point;
  const Extents places{point.size("batch_size"), point.size("seq_len")};
  const std::int64_t vocabulary = point.size("vocab_size");
  const double temperature = point.number("temperature");

  const Tensor logits = random_tensor(device, point.dtype(), {places[0], places[1], vocabulary},
                                      {setting.seed_of(0), pattern_of(point)});
  const Numbers ids = random_ids(logits.rows(), vocabulary, setting.seed_of(1));
  const Operands operands{{logits, upload(device, DType::kInt64, places, ids)},
                          {device.tensor(DType::kFp32, places)},
                          {{"temperature", temperature}}};

  Numbers expected(ids.size());
  for_each_row(device, {logits}, [&](std::size_t row, const std::vector<Numbers>& rows) {
    expected[row] = rows[0][static_cast<std::size_t>(ids[row])] / temperature -
                    log_sum_exp(rows[0], temperature);
  });
  const auto check = [&device, logp = operands.outputs[0], expected](const Call& call) {
    call();
    return within(worst_error(download(device, logp), expected, 1), kMaxLogpError);
  };
  const auto tokens = static_cast<double>(logits.rows());
  return {operands,
          {tokens, 5 * static_cast<double>(logits.count()),
           static_cast<double>(logits.bytes()) + 12 * tokens},
          check};
}

}  // namespace

Operation logp_operation() {
  return {"logp",
          {dtype_axis(), batch_axis(), sequence_axis(), vocabulary_axis(), temperature_axis(),
           logits_axis()},
          {{"logp-native"}, {"logp-fused"}},
          pose_logp};
}

}  // namespace laptime::bench
