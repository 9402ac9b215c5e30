// The GRPO loss, and its gradient by the policy's logits.
#include <fmt/format.h>

#include "laptime/base/statistics.h"
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

// GRPO's usual clipping range, and its usual weight of the KL term.
constexpr double kClip = 0.2;
constexpr double kBeta = 0.04;
// The old policy differs by about the clipping range, so that some ratios are clipped and some not.
constexpr double kOldLogpDeviation = 0.2;
// No ratio is this near the edge of that range, where rounding would decide whether it is clipped.
constexpr double kClipMargin = 0.001;
// These floors keep divisors from 0. The kernels have the same ones.
constexpr double kMinRewardDeviation = 1e-6;
constexpr double kMinActiveTokens = 1e-8;
// The kernels work in fp32, and the exponential of a log-probability magnifies its rounding.
constexpr double kMaxLossError = 3e-5;
constexpr double kMaxFp32GradientError = 1e-4;

/// The reference. Each member but `losses` has a number for each token.
struct GrpoReference {
  Numbers ids;
  Numbers mask;
  Numbers normalisers;  // of the policy's rows
  Numbers logp;
  Numbers reference_logp;
  Numbers slopes;  // of the loss, by logp
  Numbers losses;  // the whole, the policy's part, and the KL term
};

/// Returns a random token for each row, but never one whose logit is minus infinity, which could
/// not have been drawn.
Numbers drawable_ids(const Setting& setting, const Tensor& logits) {
  const std::int64_t columns = logits.columns();
  Numbers ids = random_ids(logits.rows(), columns, setting.seed_of(2));
  if (pattern_of(setting.point) != Pattern::kMasked) return ids;
  for (std::int64_t row = 0; row < logits.rows(); ++row) {
    double& id = ids[static_cast<std::size_t>(row)];
    if (is_masked(row * columns + std::llround(id), columns)) {
      id = static_cast<double>(row % columns);
    }
  }
  return ids;
}

/// Returns the old policy's log-probabilities.
Numbers old_logp_near(const Numbers& logp, std::uint64_t seed) {
  Numbers old = logp;
  std::int64_t index = 0;
  for (double& value : old) {
    const double step = kOldLogpDeviation * random_normal(seed, index++);
    if (std::abs(std::abs(std::expm1(step)) - kClip) > kClipMargin) value -= step;
  }
  return old;
}

Numbers advantages_of(const Numbers& rewards, std::ptrdiff_t group) {
  Numbers advantages;
  for (auto first = rewards.begin(); first != rewards.end(); first += group) {
    const Distribution peers(Numbers(first, first + group));
    std::transform(first, first + group, std::back_inserter(advantages), [&](double reward) {
      return (reward - peers.mean().value()) /
             std::max(peers.deviation().value(), kMinRewardDeviation);
    });
  }
  return advantages;
}

void add_losses(GrpoReference& expected, const Numbers& old_logp, const Numbers& advantages) {
  const std::size_t length = expected.ids.size() / advantages.size();
  const double active =
      std::max(static_cast<double>(std::ranges::count(expected.mask, 1)), kMinActiveTokens);
  double policy = 0;
  double kl = 0;
  for (std::size_t i = 0; i < expected.ids.size(); ++i) {
    if (expected.mask[i] == 0) continue;
    const double ratio = std::exp(expected.logp[i] - old_logp[i]);
    const double plain = ratio * advantages[i / length];
    const double clipped = std::clamp(ratio, 1 - kClip, 1 + kClip) * advantages[i / length];
    const double gap = expected.reference_logp[i] - expected.logp[i];
    policy -= std::min(plain, clipped) / active;
    kl += (std::expm1(gap) - gap) / active;
    expected.slopes[i] = ((clipped < plain ? 0 : -plain) - kBeta * std::expm1(gap)) / active;
  }
  expected.losses = {policy + kBeta * kl, policy, kl};
}

/// The error of a small element is relative to its row's scale, and to the least that the type can
/// store.
double gradient_error(Device& device, const GrpoReference& expected, const Tensor& logits,
                      const Tensor& gradient) {
  const double least = gradient.dtype == DType::kFp16 ? 0x1p-14 : 0x1p-100;
  const double typical =
      1 / std::max(static_cast<double>(std::ranges::count(expected.mask, 1)), 1.0);
  Numbers errors(expected.ids.size());
  for_each_row(device, {logits, gradient}, [&](std::size_t row, const std::vector<Numbers>& rows) {
    double worst = 0;
    for (std::size_t column = 0; column < rows[0].size(); ++column) {
      const double chance = std::exp(rows[0][column] - expected.normalisers[row]);
      const double chosen = static_cast<double>(column) == expected.ids[row] ? 1 : 0;
      worst = std::max(worst, error_of(rows[1][column], expected.slopes[row] * (chosen - chance),
                                       least + typical * (chosen + chance)));
    }
    errors[row] = worst;
  });
  return std::ranges::max(errors);
}

Check check_grpo(Device& device, const GrpoReference& expected, const Operands& operands) {
  const double error = worst_error(download(device, operands.outputs[0]), expected.losses, 1);
  if (operands.outputs.size() == 1) return within(error, kMaxLossError);
  const Tensor& gradient = operands.outputs[1];
  return within(std::max(error, gradient_error(device, expected, operands.inputs[0], gradient)),
                std::max(epsilon_of(gradient.dtype), kMaxFp32GradientError));
}

/// Inputs: the policy's and the reference's logits [B, S, V]; ids, old log-probabilities and a mask
/// [B, S]; rewards [B]. Outputs: fp32 (loss, policy, kl), and in training the gradient.
Problem pose_grpo(const Setting& setting) {
  Device& device = setting.device;
  const Point& point = setting.point;
  const Extents places{point.size("batch_size"), point.size("seq_len")};
  const Extents shape{places[0], places[1], point.size("vocab_size")};
  const std::int64_t group = point.size("samples_per_prompt");
  if (places[0] % group != 0) {
    throw Blocked(
        fmt::format("the batch is not a multiple of --samples-per-prompt, which is {}", group));
  }

  const Tensor logits =
      random_tensor(device, point.dtype(), shape, {setting.seed_of(0), pattern_of(point)});
  const Tensor reference =
      random_tensor(device, point.dtype(), shape, {setting.seed_of(1), pattern_of(point)});
  std::vector<Tensor> outputs{device.tensor(DType::kFp32, {3})};
  if (has_backward(point)) outputs.push_back(device.tensor(point.dtype(), shape));

  const Numbers zeros(static_cast<std::size_t>(logits.rows()));
  GrpoReference expected{
      drawable_ids(setting, logits),
      random_mask(logits.rows(), point.number("mask_density"), setting.seed_of(3)),
      zeros,
      zeros,
      zeros,
      zeros};
  for_each_row(device, {logits, reference}, [&](std::size_t row, const std::vector<Numbers>& rows) {
    const auto id = static_cast<std::size_t>(expected.ids[row]);
    expected.normalisers[row] = log_sum_exp(rows[0], 1);
    expected.logp[row] = rows[0][id] - expected.normalisers[row];
    expected.reference_logp[row] = rows[1][id] - log_sum_exp(rows[1], 1);
  });
  const Tensor old_logp =
      upload(device, DType::kFp32, places, old_logp_near(expected.logp, setting.seed_of(4)));
  const Tensor rewards = random_tensor(device, DType::kFp32, {places[0]}, {setting.seed_of(5)});
  add_losses(expected, download(device, old_logp), advantages_of(download(device, rewards), group));

  const Operands operands{
      {logits, reference, upload(device, DType::kInt64, places, expected.ids), old_logp,
       upload(device, DType::kUint8, places, expected.mask), rewards},
      outputs,
      {{"samples_per_prompt", static_cast<double>(group)}, {"clip", kClip}, {"beta", kBeta}}};
  const auto active = static_cast<double>(std::ranges::count(expected.mask, 1));
  double flops_per_logit = 10;
  double written = 0;
  if (has_backward(point)) {
    flops_per_logit = 13;
    written = static_cast<double>(logits.bytes());
  }
  return {operands,
          {active, flops_per_logit * active * static_cast<double>(shape[2]),
           2 * active * static_cast<double>(logits.some_rows(0, 1).bytes()) + written +
               13 * static_cast<double>(logits.rows())},
          [=, &device](const Call& call) {
            call();
            return check_grpo(device, expected, operands);
          }};
}

}  // namespace

Operation grpo_operation() {
  return {"grpo-loss",
          {dtype_axis(),
           batch_axis().with({"32", "8", "2"}),
           sequence_axis().with({"256", "64", "4"}),
           vocabulary_axis().with({"32768,50257,131072", "32768", "32"}),
           {"samples_per_prompt",
            "--samples-per-prompt",
            "Sequences whose rewards are compared",
            whole_number(2),
            {"8", "", "2"}},
           mask_axis().with({"1", "", "0.75"}),
           logits_axis(),
           direction_axis()},
          {{"grpo-loss"}},
          pose_grpo};
}

}  // namespace laptime::bench
