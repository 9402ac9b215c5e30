// The detectors: pure functions from features to hypotheses. None sees what another found, and the
// arbiter settles between them, so their order means nothing.
#pragma once

#include "laptime/explain/features/diff_features.h"
#include "laptime/explain/features/run_features.h"

namespace laptime {

using DiffDetector = Hypotheses (*)(const DiffFeatures&);
using RunDetector = Hypotheses (*)(const RunFeatures&);

namespace detectors {

// communication.cpp
Hypotheses straggler(const DiffFeatures& diff);
Hypotheses communication(const DiffFeatures& diff);
// contention.cpp
Hypotheses background_work(const DiffFeatures& diff);
Hypotheses shared_device(const DiffFeatures& diff);
Hypotheses interrupted_host(const DiffFeatures& diff);
// copies.cpp
Hypotheses copies(const DiffFeatures& diff);
// host.cpp
Hypotheses compiling(const DiffFeatures& diff);
Hypotheses allocator(const DiffFeatures& diff);
Hypotheses host_sync(const DiffFeatures& diff);
Hypotheses launch_bound(const DiffFeatures& diff);
// inputs.cpp
Hypotheses precision(const DiffFeatures& diff);
Hypotheses layout(const DiffFeatures& diff);
Hypotheses shape(const DiffFeatures& diff);
// kernels.cpp
Hypotheses device_speed(const DiffFeatures& diff);
Hypotheses slower_kernels(const DiffFeatures& diff);
// operators.cpp
Hypotheses attention_form(const DiffFeatures& diff);
Hypotheses other_optimiser(const DiffFeatures& diff);
Hypotheses optimiser_form(const DiffFeatures& diff);
Hypotheses replaced_operators(const DiffFeatures& diff);
// stalls.cpp
Hypotheses stalls(const DiffFeatures& diff);
// switches.cpp
Hypotheses algorithm_search(const DiffFeatures& diff);
Hypotheses anomaly_detection(const DiffFeatures& diff);
Hypotheses blocking_launches(const DiffFeatures& diff);
Hypotheses deterministic(const DiffFeatures& diff);
// workload.cpp
Hypotheses recompute(const DiffFeatures& diff);
Hypotheses more_work(const DiffFeatures& diff);
Hypotheses added_work(const DiffFeatures& diff);

// one_run_device.cpp
Hypotheses unfused_attention(const RunFeatures& run);
Hypotheses slow_types(const RunFeatures& run);
Hypotheses slow_kernels(const RunFeatures& run);
Hypotheses exposed_copies(const RunFeatures& run);
Hypotheses exposed_collectives(const RunFeatures& run);
// one_run_host.cpp
Hypotheses idle_time(const RunFeatures& run);
Hypotheses stalls_with_signs(const RunFeatures& run);
Hypotheses switches(const RunFeatures& run);

/// The pattern of the stalls that bear each sign.
constexpr std::array<std::pair<Sign, Pattern>, 4> kNamedStalls{{
    {Sign::kLoader, Pattern::kLoaderStall},
    {Sign::kCollector, Pattern::kCollectorStall},
    {Sign::kCheckpoint, Pattern::kCheckpointStall},
    {Sign::kLogging, Pattern::kLoggingStall},
}};
constexpr std::array<std::pair<Sign, Pattern>, 2> kInterruptions{{
    {Sign::kInterpreter, Pattern::kHeldInterpreter},
    {Sign::kDescheduled, Pattern::kSharedCpu},
}};

/// Each check for NaN compares and then reduces, and the host waits for most of them.
inline double nan_checks(double calls, double syncs, const Thresholds& thresholds) {
  const double checks = calls / 2;
  const bool is_habit = std::abs(checks) >= thresholds.min_nan_checks &&
                        syncs / checks >= thresholds.min_share_with_sign;
  return is_habit ? checks : 0;
}

inline bool has_blocking_launches(const Job& job, const Thresholds& thresholds) {
  Nanos compute{};
  Nanos blocking{};
  for (const Line& line : job.ledger.lines) {
    if (tier_of(line.key.category) == Tier::kCompute) compute += line.time;
    blocking += with_sign(line, Sign::kBlockingLaunch).time;
  }
  return blocking > fraction_of(compute, thresholds.min_share_with_sign);
}

/// Returns what a pattern could take of gaps that move with the sign of `direction`, if it would
/// account for any amount of them.
inline GapClaim all_gaps(const DiffFeatures& diff, Nanos direction) {
  const Nanos whole = std::max(diff.judgement.a, diff.judgement.b);
  return {.limit = direction > 0ns ? whole : -whole};
}

/// Returns claims on the groups, unless they changed by too much to follow from a change of `main`.
inline Claims if_side_effect(const DiffFeatures& diff, const Groups& groups, Nanos main) {
  if (abs(change_of(groups)) > fraction_of(abs(main), diff.thresholds.max_side_effect_share)) {
    return {};
  }
  return diff.claim(groups);
}

}  // namespace detectors

inline constexpr std::array<DiffDetector, 27> kDiffDetectors{detectors::added_work,
                                                             detectors::algorithm_search,
                                                             detectors::allocator,
                                                             detectors::anomaly_detection,
                                                             detectors::attention_form,
                                                             detectors::background_work,
                                                             detectors::blocking_launches,
                                                             detectors::communication,
                                                             detectors::compiling,
                                                             detectors::copies,
                                                             detectors::deterministic,
                                                             detectors::device_speed,
                                                             detectors::host_sync,
                                                             detectors::interrupted_host,
                                                             detectors::launch_bound,
                                                             detectors::layout,
                                                             detectors::more_work,
                                                             detectors::optimiser_form,
                                                             detectors::other_optimiser,
                                                             detectors::precision,
                                                             detectors::recompute,
                                                             detectors::replaced_operators,
                                                             detectors::shape,
                                                             detectors::shared_device,
                                                             detectors::slower_kernels,
                                                             detectors::stalls,
                                                             detectors::straggler};

inline constexpr std::array<RunDetector, 8> kRunDetectors{detectors::exposed_collectives,
                                                          detectors::exposed_copies,
                                                          detectors::idle_time,
                                                          detectors::slow_kernels,
                                                          detectors::slow_types,
                                                          detectors::stalls_with_signs,
                                                          detectors::switches,
                                                          detectors::unfused_attention};

/// Returns all that the detectors find.
template <typename Features, typename Detectors>
Hypotheses detect(const Features& features, const Detectors& all) {
  Hypotheses found;
  for (const auto detector : all) std::ranges::move(detector(features), std::back_inserter(found));
  return found;
}

}  // namespace laptime
