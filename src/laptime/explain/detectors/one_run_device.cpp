// What a single run shows of time that its device could save.
#include "laptime/explain/detectors/detectors.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/features/slow_shapes.h"
#include "laptime/model/trace/properties.h"

namespace laptime::detectors {
namespace {

/// A CPU has no tensor cores to miss.
bool is_on_cpu(const Job& job) {
  return job.host_only() || job.framework() == kXlaOnCpu;
}

Hypotheses plain_fp32(const RunFeatures& run) {
  const bool has_bf16 = run.roofline.peak_tflops("bf16").has_value();
  const bool has_tf32 = run.roofline.peak_tflops("tf32").has_value();
  const std::optional<DeviceSpec>& device = run.roofline.device();
  if (device && !device->tflops.empty() && !has_bf16) return {};  // it has nothing faster
  const auto is_plain_fp32 = [&](const Line& line) {
    return is_matrix(line.key.category) && run.roofline.arithmetic_type(line) == "fp32_matrix";
  };
  const auto floor = [&](const Line& line) {
    return run.arithmetic_floor(line, has_tf32 ? "tf32" : "bf16");
  };
  return {{.pattern = has_bf16 && !has_tf32 ? Pattern::kFp32Peak : Pattern::kPlainFp32,
           .claims = run.claim(is_plain_fp32, floor)}};
}

}  // namespace

Hypotheses unfused_attention(const RunFeatures& run) {
  const ScoreMatrices scores(run.job.ledger);
  return {
      {.pattern = Pattern::kUnfusedAttention,
       .claims = run.claim(
           [&](const Line& line) { return is_unfused_attention(line) || scores.touched_by(line); },
           [&](const Line& line) { return run.arithmetic_floor(line, line.key.dtype); })}};
}

Hypotheses slow_types(const RunFeatures& run) {
  if (is_on_cpu(run.job)) return {};
  Hypotheses found = plain_fp32(run);
  found.push_back({.pattern = Pattern::kFp64,
                   .claims = run.claim([](const Line& line) { return line.key.dtype == "fp64"; },
                                       [](const Line& line) { return to_double(line.time) / 2; })});
  return found;
}

Hypotheses slow_kernels(const RunFeatures& run) {
  const Thresholds& thresholds = run.thresholds;
  const auto floor = [&](const Line& line) { return run.roofline_floor(line); };
  const auto is_misaligned = [&](const Line& line) {
    const std::optional<Utilisation> used = run.roofline.utilisation(line);
    return !is_on_cpu(run.job) && misaligned_dimension(line, thresholds) &&
           (!used || used->share < thresholds.healthy_utilisation);
  };
  const auto is_poor = [&](const Line& line) {
    const std::optional<Utilisation> used = run.roofline.utilisation(line);
    return used && used->share < thresholds.poor_utilisation &&
           to_double(line.busy) >= thresholds.min_judged_kernel_ns * kernel_calls(line);
  };
  return {{.pattern = Pattern::kMisaligned, .claims = run.claim(is_misaligned, floor)},
          {.pattern = Pattern::kBelowRoofline,
           .strength = Confidence::kMedium,
           .claims = run.claim(is_poor, floor)}};
}

Hypotheses exposed_copies(const RunFeatures& run) {
  const auto is_pageable = [&](const Line& line) {
    return is_bulk_copy(line, run.thresholds) && line.key.variant == "pageable";
  };
  const auto is_staging = [](const Line& line) {
    return line.key.category == Category::kIdle && top_part_name(line.operators) == kStagingCall;
  };
  return {{.pattern = Pattern::kPageableCopy, .claims = run.claim(is_pageable)},
          {.pattern = Pattern::kStaging, .claims = run.claim(is_staging)},
          {.pattern = Pattern::kCopy,
           .claims = run.claim(is_copy_line),
           .at_least = fraction_of(run.job.ledger.step, run.thresholds.min_exposed_copy_share)}};
}

Hypotheses exposed_collectives(const RunFeatures& run) {
  const Hypothesis all{.pattern = Pattern::kCommunication, .claims = run.claim(is_comm_line)};
  if (run.job.cross_rank.stragglers.empty()) return {all};
  // Stragglers cost waiting first, and then the transfers that the waiting pushed back.
  Hypothesis late{.pattern = Pattern::kStraggler, .claims = all.claims};
  std::stable_partition(late.claims.begin(), late.claims.end(), [&](const Claim& claim) {
    return is_waiting(run.job.ledger.lines[claim.line].key);
  });
  Nanos left = run.job.cross_rank.straggling;
  for (Claim& claim : late.claims) {
    claim.time = std::min(claim.time, left);
    left -= claim.time;
  }
  return {all, late};
}

}  // namespace laptime::detectors
