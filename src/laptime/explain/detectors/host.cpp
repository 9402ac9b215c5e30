// The device waits while the host compiles, allocates, blocks on it, or cannot launch fast enough.
#include "laptime/base/text.h"
#include "laptime/explain/detectors/detectors.h"

namespace laptime::detectors {
namespace {

/// Returns the blocking calls whose number changed, but for those that a changed bulk copy
/// explains.
std::vector<CallChange> sync_changes(const DiffFeatures& diff) {
  std::vector<CallChange> changes = call_changes(diff.syncs, diff.thresholds);
  const LineGroup& copies = diff.bulk_copies;
  if (copies.same_calls &&
      is_near(copies.a.busy, copies.b.busy, diff.thresholds.same_copies_tolerance)) {
    return changes;
  }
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

/// Under XLA, each operation outside a jitted function is a program of its own.
bool runs_outside_jit(const DiffFeatures& diff) {
  const Sides<double> products =
      calls_of(diff.where([](const Group& group) { return is_matrix(group.category()); }));
  const double more_launches = std::abs(diff.launches.b - diff.launches.a);
  return diff.slower_job(diff.gaps.delta()).framework().starts_with("XLA") &&
         factor_between(diff.launches.a, diff.launches.b) >= diff.thresholds.min_unfused_factor &&
         is_near(products.a, products.b, diff.thresholds.similar_count_tolerance) &&
         is_most_of(diff.gaps.delta(), diff.judgement.delta()) &&
         std::abs(diff.syncs.b.calls - diff.syncs.a.calls) * diff.thresholds.max_kernels_per_sync <
             more_launches;
}

Hypothesis outside_jit(const DiffFeatures& diff) {
  Hypothesis eager{.pattern = Pattern::kOutsideJit, .claims = diff.claim(diff.gaps)};
  append(eager.claims, diff.claim(diff.where([](const Group& group) {
    return !group.same_calls && !is_matrix(group.category());
  })));
  eager.side_effects = diff.claim(diff.small_copies);
  append(eager.side_effects, diff.claim(diff.minor_copies));
  return eager;
}

/// Returns the claims on the kernels that compute what the added syncs read, if that is all they
/// are.
Claims kernels_that_feed(const DiffFeatures& diff, double more_syncs) {
  const Groups added = diff.where([&](const Group& group) {
    return (group.b.calls - group.a.calls) * more_syncs > 0 && !is_matrix(group.category());
  });
  // A check that runs many times, as in a hook, calls each of its operators once for each sync.
  const Groups in_step = diff.where([&](const Group& group) {
    return is_near(group.b.calls - group.a.calls, more_syncs,
                   diff.thresholds.similar_count_tolerance) &&
           !is_matrix(group.category());
  });
  const bool is_check =
      std::abs(more_syncs) >= diff.thresholds.min_nan_checks &&
      is_near(change_of(in_step), change_of(added), diff.thresholds.max_side_effect_share) &&
      abs(change_of(added)) < abs(diff.gaps.delta());
  if (is_check) return diff.claim(added);
  const Sides<double> calls = calls_of(added);

  if ((calls.b - calls.a) / more_syncs > diff.thresholds.max_kernels_per_sync) return {};
  return if_side_effect(diff, added, diff.gaps.delta());
}

/// A host that is slower at fixed operators is so at all its work, and so accounts for that share
/// of the gaps whatever else changed.
std::optional<Hypothesis> slower_host(const DiffFeatures& diff) {
  const Nanos delta = diff.gaps.delta();
  const double ratio = diff.host_factor.value_or(1);
  const double factor = delta > 0ns ? ratio : 1 / ratio;
  if (factor < diff.thresholds.min_host_factor) return std::nullopt;
  const double more = (factor - 1) * to_double(diff.gaps.faster().time);
  return Hypothesis{.pattern = Pattern::kSlowerHost,
                    .strength = diff.same_devices ? Confidence::kLow : Confidence::kMedium,
                    .claims = slower_launches_more(diff) ? Claims{} : diff.claim(diff.gaps),
                    .gaps = {.expected = to_nanos(delta > 0ns ? more : -more)}};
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
  Hypothesis blocks{
      .pattern = Pattern::kHostSync,
      .strength = shows_in_ledger ? Confidence::kHigh : Confidence::kMedium,
      .claims = diff.claim(diff.small_copies),
      .gaps = {shows_in_ledger ? diff.syncs.delta() : expected, most_for_syncs(diff, more_syncs)},
      .seen = {.in_b = more_syncs > 0, .subject = main.name, .count = main}};
  append(blocks.claims, kernels_that_feed(diff, more_syncs));
  return {blocks};
}

Hypotheses launch_bound(const DiffFeatures& diff) {
  const Nanos delta = diff.gaps.delta();
  // Time in the queue is the device's doing.
  const Nanos from_host = delta - diff.queue.delta();
  if (!diff.both_see_host || !same_sign(from_host, delta) || !is_most_of(from_host, delta)) {
    return {};
  }
  const bool launches_more = slower_launches_more(diff);
  if (launches_more && diff.graph_launches.faster(delta) > diff.graph_launches.slower(delta)) {
    return {lost_graph(diff)};
  }
  if (launches_more && runs_outside_jit(diff)) return {outside_jit(diff)};
  // Longer kernels cover gaps that the same host leaves.
  const Nanos more_work = diff.judgement.delta() - delta;
  const bool is_covered = same_sign(delta, -more_work) && is_most_of(more_work, delta);
  if (is_covered && (!launches_more || diff.judgement.hidden_work)) return {};

  Hypothesis rest{.pattern = Pattern::kMoreLaunches,
                  .strength = Confidence::kMedium,
                  .claims = diff.claim(diff.gaps)};
  if (!launches_more) {
    rest.pattern = Pattern::kLongerGaps;
    rest.strength = Confidence::kLow;
    rest.at_least = diff.noise();
  }
  const std::optional<Hypothesis> slower = slower_host(diff);
  if (!slower) return {rest};
  return {rest, *slower};
}

}  // namespace laptime::detectors
