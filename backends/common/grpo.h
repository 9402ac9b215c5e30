// The part of the GRPO loss that follows the log-probabilities.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

// These floors keep divisors from 0. The reference in workloads/grpo.cpp has the same ones.
constexpr double kMinRewardDeviation = 1e-6;
constexpr double kMinActiveTokens = 1e-8;

struct TokenLoss {
  float policy = 0;
  float kl = 0;
  float slope = 0;  ///< The derivative of policy + beta * kl by the log-probability.
};

/// The operands of the loss, as pointers into the device's memory. `work` has three rows, of one
/// float for each token.
struct Grpo {
  Grpo(const Operands& operands, const Tensor& work)
      : tokens(operands.inputs.at(2).count()),
        length(operands.inputs.at(2).columns()),
        group(static_cast<std::int64_t>(operands.number("samples_per_prompt"))),
        clip(static_cast<float>(operands.number("clip"))),
        beta(static_cast<float>(operands.number("beta"))),
        ids(operands.inputs.at(2).as<std::int64_t>()),
        old_logp(operands.inputs.at(3).as<float>()),
        mask(operands.inputs.at(4).as<std::uint8_t>()),
        rewards(operands.inputs.at(5).as<float>()),
        logp(work.as<float>()),
        reference_logp(logp + tokens),
        slopes(reference_logp + tokens),
        losses(operands.outputs.at(0).as<float>()) {}

  [[nodiscard]] LAPTIME_ANYWHERE float advantage(std::int64_t sequence) const {
    const float* peers = rewards + sequence / group * group;
    double mean = 0;
    double squares = 0;
    for (std::int64_t i = 0; i < group; ++i) mean += peers[i];
    mean /= static_cast<double>(group);
    for (std::int64_t i = 0; i < group; ++i) squares += (peers[i] - mean) * (peers[i] - mean);
    return static_cast<float>(
        (rewards[sequence] - mean) /
        fmax(sqrt(squares / static_cast<double>(group)), kMinRewardDeviation));
  }

  [[nodiscard]] LAPTIME_ANYWHERE TokenLoss at(std::int64_t token, float gain) const {
    if (mask[token] == 0) return {};
    const float ratio = expf(logp[token] - old_logp[token]);
    const float plain = ratio * gain;
    const float clipped = fminf(fmaxf(ratio, 1 - clip), 1 + clip) * gain;
    const float gap = reference_logp[token] - logp[token];
    const float growth = expm1f(gap);
    return {clipped < plain ? -clipped : -plain, growth - gap,
            (clipped < plain ? 0 : -plain) - beta * growth};
  }

  LAPTIME_ANYWHERE void finish(double policy, double kl, double divisor) const {
    losses[0] = static_cast<float>((policy + beta * kl) / divisor);
    losses[1] = static_cast<float>(policy / divisor);
    losses[2] = static_cast<float>(kl / divisor);
  }

  std::int64_t tokens;
  std::int64_t length;
  std::int64_t group;
  float clip;
  float beta;
  const std::int64_t* ids;
  const float* old_logp;
  const std::uint8_t* mask;
  const float* rewards;
  float* logp;
  float* reference_logp;
  float* slopes;
  float* losses;
};

}  // namespace laptime::bench
