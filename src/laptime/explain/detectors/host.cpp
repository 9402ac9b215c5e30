// The device waits while the host compiles, allocates, blocks on it, or cannot launch fast enough.
#include "laptime/base/text.h"
#include "laptime/explain/detectors/detectors.h"

namespace laptime::detectors {
namespace {

/// Returns the blocking calls whose number changed, but for those that a changed bulk copy
/// explains.
std::vector<CallChange> sync_changes(const DiffFeatures& diff) {
  std::vector<CallChange> changes = call_changes(diff.syncs, diff.thresholds);
  if (diff.bulk_copies.same_calls) return changes;
  std::erase_if(changes, [](const CallChange& change) {
    return change.name == "aten::to" || contains_any(change.name, {"copy", "Memcpy"});
  });
  return changes;
}

/// Returns the most that more syncs could cost: their own time, and the host's work that the device
/// used to hide.
Nanos most_for_syncs(const DiffFeatures& diff, double more_syncs) {
  const bool in_b = more_syncs > 0;
  const Nanos blocked = (in_b ? diff.syncs.a : diff.syncs.b).busy;
  const Nanos hidden = std::max(diff.compute.of(!in_b) - blocked, 0ns);
  const double each = diff.thresholds.max_launch_cost_ns * diff.thresholds.launch_cost_slack;
  const Nanos most =
      std::max(hidden, abs(diff.syncs.delta())) + to_nanos(std::abs(more_syncs) * each);
  return in_b ? most : -most;
}

bool slower_launches_more(const DiffFeatures& diff) {
  return !is_near(diff.launches.a, diff.launches.b, diff.thresholds.similar_count_tolerance) &&
         (diff.launches.b > diff.launches.a) == (diff.gaps.delta() > 0ns);
}

Hypothesis lost_graph(const DiffFeatures& diff) {
  // The same kernels run a little slower with a gap before each than they do in a graph.
  return {.pattern = Pattern::kLostGraph,
          .claims = diff.claim(diff.gaps),
          .side_effects = if_side_effect(
              diff, diff.where([](const Group& group) { return group.is_bare || group.same_work; }),
              diff.gaps.delta())};
}

/// Longer gaps between as many launches are weak evidence, so they must be large.
Hypothesis slower_host(const DiffFeatures& diff) {
  const Nanos delta = diff.gaps.delta();
  const double factor = diff.host_factor.value_or(1);
  const bool is_measured = (delta > 0ns ? factor : 1 / factor) >= diff.thresholds.min_host_factor;
  Hypothesis slower{.pattern = is_measured ? Pattern::kSlowerHost : Pattern::kLongerGaps,
                    .strength = Confidence::kLow,
                    .claims = diff.claim(diff.gaps)};
  slower.at_least =
      fraction_of(abs(diff.judgement.delta()), diff.thresholds.min_host_share_of_change);
  if (!is_measured) slower.at_least = std::max(slower.at_least, diff.noise());
  if (is_change(diff.judgement.verdict) && diff.judgement.interval)
    slower.strength = Confidence::kMedium;
  return slower;
}

}  // namespace

Hypotheses compiling(const DiffFeatures& diff) {
  const Nanos delta = diff.compiling.delta();
  if (delta == 0ns) return {};
  const Nanos around = part_of(delta, diff.thresholds.max_share_around_compiling);
  Hypothesis compiles{.pattern = Pattern::kCompile,
                      .claims = diff.claim(diff.compiling),
                      .gaps = {.limit = around}};
  append(
      compiles.claims,
      diff.claim(diff.select([](const Line& line) { return line.key.operation == kAutotuning; })));
  for (const LineGroup* surrounding : {&diff.stalls, &diff.allocating}) {
    if (same_sign(surrounding->delta(), delta) && abs(surrounding->delta()) < abs(around)) {
      append(compiles.claims, diff.claim(*surrounding));
    }
  }
  return {compiles};
}

Hypotheses allocator(const DiffFeatures& diff) {
  const LineGroup& waits = diff.allocating;
  Hypothesis allocates{.pattern = Pattern::kAllocator,
                       .strength = waits.same_calls ? Confidence::kMedium : Confidence::kHigh,
                       .claims = diff.claim(waits),
                       .seen = {.count = {waits.a.calls, waits.b.calls}}};
  // Each such call stops the host, which then has to catch up.
  if (!waits.same_calls) allocates.gaps.limit = waits.delta();
  return {allocates};
}

Hypotheses host_sync(const DiffFeatures& diff) {
  const Thresholds& thresholds = diff.thresholds;
  if (!diff.both_see_host) return {};
  const std::vector<CallChange> changes = sync_changes(diff);
  // Vendors name the same call differently, so only the total counts.
  double more_syncs = 0;
  for (const CallChange& change : changes) more_syncs += change.b - change.a;
  if (std::abs(more_syncs) < thresholds.min_more_syncs ||
      is_near(diff.syncs.a.calls, diff.syncs.b.calls, thresholds.similar_count_tolerance)) {
    return {};
  }
  const Nanos expected = to_nanos(more_syncs * thresholds.sync_cost_ns);
  if (!same_sign(expected, diff.gaps.delta() + diff.small_copies.delta())) return {};

  // The main call is the one whose number changed most in the direction of the total.
  const CallChange& main = *std::ranges::max_element(
      changes, {}, [&](const CallChange& change) { return (change.b - change.a) * more_syncs; });
  const bool shows_in_ledger =
      same_sign(diff.syncs.delta(), expected) &&
      abs(diff.syncs.delta()) > fraction_of(abs(diff.gaps.delta()), thresholds.min_main_share);
  return {
      {.pattern = Pattern::kHostSync,
       .strength = shows_in_ledger ? Confidence::kHigh : Confidence::kMedium,
       .claims = diff.claim(diff.small_copies),
       .gaps = {shows_in_ledger ? diff.syncs.delta() : expected, most_for_syncs(diff, more_syncs)},
       .seen = {.in_b = more_syncs > 0, .subject = main.name, .count = main}}};
}

Hypotheses launch_bound(const DiffFeatures& diff) {
  const Nanos delta = diff.gaps.delta();
  // Time in the queue is the device's doing.
  const Nanos from_host = delta - diff.queue.delta();
  if (!diff.both_see_host || !same_sign(from_host, delta) || !is_most_of(from_host, delta))
    return {};
  if (!slower_launches_more(diff)) {
    // Longer kernels cover gaps that the same host leaves.
    const Nanos more_work = diff.judgement.delta() - delta;
    const bool is_covered = same_sign(delta, -more_work) && is_most_of(more_work, delta);
    if (is_covered) return {};
    return {slower_host(diff)};
  }
  if (diff.graph_launches.faster(delta) > diff.graph_launches.slower(delta))
    return {lost_graph(diff)};
  return {{.pattern = Pattern::kMoreLaunches,
           .strength = Confidence::kMedium,
           .claims = diff.claim(diff.gaps)}};
}

}  // namespace laptime::detectors
