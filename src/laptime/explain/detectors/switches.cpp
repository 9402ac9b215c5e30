// Switches that only one run has on, each by the mark that it leaves in a trace.
#include "laptime/explain/detectors/detectors.h"
#include "laptime/explain/features/lines.h"

namespace laptime::detectors {

/// To time its algorithms, the library blocks inside the convolution.
Hypotheses algorithm_search(const DiffFeatures& diff) {
  const Sides<double> searches{searching_calls(diff.syncs.a), searching_calls(diff.syncs.b)};
  const Groups convolutions =
      diff.where([](const Group& group) { return group.category() == Category::kConvolution; });
  if (convolutions.empty() ||
      is_near(searches.a, searches.b, diff.thresholds.similar_count_tolerance)) {
    return {};
  }
  const bool in_b = searches.b > searches.a;
  Hypothesis search{.pattern = Pattern::kAlgorithmSearch,
                    .claims = diff.claim(convolutions),
                    .gaps = all_gaps(diff, in_b ? 1ns : -1ns),
                    .seen = {.in_b = in_b, .count = searches}};
  for (const LineGroup* idle : {&diff.syncs, &diff.allocating, &diff.compiling}) {
    append(search.claims, diff.claim(*idle));
  }
  search.side_effects = diff.claim(diff.stalls);
  return {search};
}

/// The host tests each gradient for NaN, and waits for the answer. It also saves a traceback for
/// each forward operator, which makes short stalls.
Hypotheses anomaly_detection(const DiffFeatures& diff) {
  const Groups checks =
      diff.where([](const Group& group) { return group.purpose == Purpose::kNanCheck; });
  const Sides<double> calls = calls_of(checks);
  const double more_checks =
      nan_checks(calls.b - calls.a, diff.syncs.b.calls - diff.syncs.a.calls, diff.thresholds);
  if (more_checks == 0) return {};
  Hypothesis anomaly{.pattern = Pattern::kAnomalyDetection,
                     .claims = diff.claim(checks),
                     .side_effects = diff.claim(diff.stalls),
                     .gaps = all_gaps(diff, change_of(checks)),
                     .seen = {.in_b = more_checks > 0, .count = {-more_checks, more_checks}}};
  append(anomaly.claims, diff.claim(diff.small_copies));
  append(anomaly.claims, diff.claim(diff.syncs));
  return {anomaly};
}

Hypotheses blocking_launches(const DiffFeatures& diff) {
  const bool in_b = has_blocking_launches(diff.b, diff.thresholds);
  if (!diff.both_have_signs || in_b == has_blocking_launches(diff.a, diff.thresholds)) return {};
  // No kernel runs while the host works any longer.
  const Nanos serial = in_b ? diff.compute.b : -diff.compute.a;
  return {{.pattern = Pattern::kBlockingLaunches,
           .gaps = {.expected = serial, .limit = all_gaps(diff, serial).limit},
           .seen = {.in_b = in_b}}};
}

/// PyTorch then fills each new tensor, and takes kernels that add in a fixed order.
Hypotheses deterministic(const DiffFeatures& diff) {
  const Groups fills = diff.where([](const Group& group) {
    return with_sign(group.a, Sign::kFillsEmpty).calls +
               with_sign(group.b, Sign::kFillsEmpty).calls >
           0;
  });
  const Sides<Tally> filled = with_sign(fills, Sign::kFillsEmpty);
  if (!diff.both_have_signs || (filled.a.calls > 0) == (filled.b.calls > 0)) return {};
  const Groups other_kernels = diff.where([](const Group& group) {
    return group.purpose == Purpose::kModel && !group.same_kernels && !group.type &&
           (!group.same_calls || group.share_of_work == 0 || !group.has_shapes);
  });
  Hypothesis fixed_order{
      .pattern = Pattern::kDeterministic,
      .claims = diff.claim(fills),
      .seen = {.in_b = filled.b.calls > 0, .count = {filled.a.calls, filled.b.calls}}};
  append(fixed_order.claims, diff.claim(other_kernels));
  // One kernel may have both orders.
  fixed_order.side_effects = diff.claim(diff.where(
      [](const Group& group) { return group.same_calls && is_matrix(group.category()); }));
  return {fixed_order};
}

}  // namespace laptime::detectors
