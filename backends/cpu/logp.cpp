// Log-probabilities, and the GRPO loss that is made of them.
#include <cfloat>

#include "backends/common/grpo.h"
#include "backends/common/kernels.h"
#include "backends/cpu/simd.h"
#include "backends/cpu/threads.h"

namespace laptime::bench {
namespace {

float element_of(const Tensor& tensor, std::int64_t index) {
  float value = 0;
  return widen(tensor, index, 1, &value);
}

/// The logarithm of a softmax's divisor is `greatest * scale + log_sum`.
struct Normaliser {
  float greatest;
  float log_sum;
};

/// Reads the row once, and keeps a sum that is relative to the greatest logit so far.
Normaliser normalise(const Tensor& logits, std::int64_t row, float scale) {
  const std::int64_t columns = logits.columns();
  float greatest = -FLT_MAX;  // not infinite, which would make NaN of a masked logit
  double sum = 0;
  for (std::int64_t first = 0; first < columns; first += kChunk) {
    const std::int64_t count = std::min(kChunk, columns - first);
    const std::int64_t start = row * columns + first;
    ExponentialSum chunk = sum_exponentials(logits, start, count, greatest, scale);
    if (chunk.greatest > greatest) {  // This is rare, and the chunk is still in the cache.
      sum *= std::exp((greatest - chunk.greatest) * scale);
      greatest = chunk.greatest;
      chunk = sum_exponentials(logits, start, count, greatest, scale);
    }
    sum += chunk.sum;
  }
  return {greatest, static_cast<float>(std::log(sum))};
}

float logp_of(const Tensor& logits, std::int64_t row, std::int64_t id, float scale) {
  if (id < 0 || id >= logits.columns()) return 0;
  const auto [greatest, log_sum] = normalise(logits, row, scale);
  return (element_of(logits, row * logits.columns() + id) - greatest) * scale - log_sum;
}

void sum_losses(const Grpo& grpo) {
  const double divisor =
      std::max(static_cast<double>(grpo.tokens - std::count(grpo.mask, grpo.mask + grpo.tokens, 0)),
               kMinActiveTokens);
  double policy = 0;
  double kl = 0;
  float gain = 0;
  for (std::int64_t token = 0; token < grpo.tokens; ++token) {
    if (token % grpo.length == 0) gain = grpo.advantage(token / grpo.length);
    const TokenLoss loss = grpo.at(token, gain);
    policy += loss.policy;
    kl += loss.kl;
    grpo.slopes[token] = loss.slope / static_cast<float>(divisor);
  }
  grpo.finish(policy, kl, divisor);
}

void write_gradient(const Grpo& grpo, const Tensor& logits, std::int64_t token,
                    const Tensor& gradient) {
  const std::int64_t columns = logits.columns();
  const std::int64_t start = token * columns;
  const std::int64_t id = start + grpo.ids[token];
  const bool active = grpo.mask[token] != 0;
  alignas(64) std::array<float, kChunk> values{};
  for (std::int64_t first = start; first < start + columns; first += kChunk) {
    const std::int64_t count = std::min(kChunk, start + columns - first);
    if (active) {
      const float shift = std::max(widen(logits, first, count, values.data()), -FLT_MAX);
      const float factor =
          -grpo.slopes[token] * std::exp(shift - element_of(logits, id) + grpo.logp[token]);
      exponentiate(values.data(), count, shift, 1);
      std::transform(values.begin(), values.begin() + count, values.begin(),
                     [&](float value) { return value * factor; });
      if (id >= first && id < first + count) {
        values[static_cast<std::size_t>(id - first)] =
            -grpo.slopes[token] * std::expm1(grpo.logp[token]);
      }
    }
    narrow(values.data(), count, gradient, first);
  }
}

}  // namespace

Kernel bind_logp_fused(Device& device, const Operands& operands) {
  const auto scale = static_cast<float>(1 / operands.number("temperature", 1));
  const auto launch = [&device, logits = operands.inputs.at(0), ids = operands.inputs.at(1),
                       logp = operands.outputs.at(0), scale] {
    for_each_row(device, logits, [&](std::int64_t row) {
      logp.as<float>()[row] = logp_of(logits, row, ids.as<std::int64_t>()[row], scale);
    });
  };
  return {launch, "one pass"};
}

Kernel bind_logp_native(Device& device, const Operands& operands) {
  const Tensor logits = operands.inputs.at(0);
  Tensor wide = logits;
  if (logits.dtype != DType::kFp32) wide = device.tensor(DType::kFp32, logits.shape);
  const Tensor all = device.tensor(DType::kFp32, logits.shape);
  const auto scale = static_cast<float>(1 / operands.number("temperature", 1));
  const auto launch = [=, &device, ids = operands.inputs.at(1), logp = operands.outputs.at(0)] {
    const std::int64_t columns = logits.columns();
    if (logits.dtype != DType::kFp32) {
      for_each_row(device, logits, [&](std::int64_t row) {
        widen(logits, row * columns, columns, wide.as<float>() + row * columns);
      });
    }
    for_each_row(device, logits, [&](std::int64_t row) {
      const Normaliser normaliser = normalise(wide, row, scale);
      const float* from = wide.as<float>() + row * columns;
      std::transform(from, from + columns, all.as<float>() + row * columns, [=](float logit) {
        return (logit - normaliser.greatest) * scale - normaliser.log_sum;
      });
    });
    for (std::int64_t row = 0; row < logits.rows(); ++row) {
      const std::int64_t id = ids.as<std::int64_t>()[row];
      logp.as<float>()[row] = id >= 0 && id < columns ? all.as<float>()[row * columns + id] : 0;
    }
  };
  return {launch, "widen, log-softmax, gather"};
}

Kernel bind_grpo_loss(Device& device, const Operands& operands) {
  const Tensor work = device.tensor(DType::kFp32, {3, operands.inputs.at(2).count()});
  const auto launch = [&device, operands, work] {
    const Grpo grpo(operands, work);
    const Tensor& logits = operands.inputs[0];
    for_each_row(device, logits, [&](std::int64_t token) {
      if (grpo.mask[token] == 0) return;
      grpo.logp[token] = logp_of(logits, token, grpo.ids[token], 1);
      grpo.reference_logp[token] = logp_of(operands.inputs[1], token, grpo.ids[token], 1);
    });
    sum_losses(grpo);
    if (operands.outputs.size() == 1) return;
    for_each_row(device, logits, [&](std::int64_t token) {
      write_gradient(grpo, logits, token, operands.outputs[1]);
    });
  };
  return {launch, "fused log-probabilities, then sums"};
}

}  // namespace laptime::bench
