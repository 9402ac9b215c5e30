// Time in collectives: what a late rank costs the others, more calls of one collective, and the
// rest.
#include "laptime/explain/detectors/detectors.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/features/traffic.h"

namespace laptime::detectors {
namespace {

/// Returns what the stragglers' own extra time adds to the job's mean step, by activity. The
/// largest comes first.
std::vector<std::pair<LineKey, Nanos>> own_delays(const Job& job) {
  // Each of them costs a pass over all the diff's lines, so only the largest are claimed.
  constexpr std::size_t kMaxDelays = 64;
  std::map<LineKey, Nanos> by_line;
  for (const Straggler& straggler : job.cross_rank.stragglers) {
    if (std::ranges::count(job.profile.ranks, straggler.rank, &RankProfile::rank) == 0) continue;
    for (const StragglerExcess& excess : straggler.instead) {
      by_line[excess.line.key] += excess.time() / std::ssize(job.profile.ranks);
    }
  }
  std::vector<std::pair<LineKey, Nanos>> delays(by_line.begin(), by_line.end());
  std::ranges::stable_sort(delays, std::greater(), [](const auto& delay) { return delay.second; });
  if (delays.size() > kMaxDelays) delays.resize(kMaxDelays);
  return delays;
}

bool calls_collectives(const Job& job, const char* operation) {
  return std::ranges::any_of(job.ledger.lines, [&](const Line& line) {
    return is_comm_line(line) && line.key.operation == operation;
  });
}

/// Recognises more calls of one size in one group, for the same computation.
std::optional<Hypothesis> repeated_collective(const DiffFeatures& diff,
                                              const CollectiveChange& change) {
  const Thresholds& thresholds = diff.thresholds;
  if (!change.a || !change.b || change.a->main.bytes != change.b->main.bytes ||
      change.a->main.group.size != change.b->main.group.size ||
      factor_between(change.a->calls, change.b->calls) < thresholds.min_traffic_factor ||
      (change.b->calls > change.a->calls) != (change.delta > 0ns)) {
    return std::nullopt;
  }
  const Sides<double> products =
      calls_of(diff.where([](const Group& group) { return is_matrix(group.category()); }));
  if (!is_near(products.a, products.b, thresholds.similar_count_tolerance)) return std::nullopt;

  Hypothesis repeated{.seen = {.count = {change.a->calls, change.b->calls}}};
  const bool is_sharded = calls_collectives(diff.a, "reduce_scatter");
  if (change.operation == "all_gather" && is_sharded) {
    repeated.pattern = Pattern::kResharding;
  } else if (change.operation == (is_sharded ? "reduce_scatter" : "all_reduce") &&
             change.a->main.bytes >= thresholds.min_bulk_bytes) {
    repeated.pattern = Pattern::kLostNoSync;
  } else {
    return std::nullopt;
  }
  if (!change.a->main.bytes) repeated.strength = Confidence::kMedium;
  repeated.seen.subject = change.operation;
  repeated.claims = diff.claim(diff.select([&](const Line& line) {
    return is_comm_line(line) && line.key.operation == change.operation;
  }));
  return repeated;
}

}  // namespace

Hypotheses straggler(const DiffFeatures& diff) {
  const LineGroup& comm = diff.collectives;
  // A run whose collectives were not matched may have the same straggler, unseen.
  if (diff.a.cross_rank.matched == 0 && !comm.a_lines.empty()) return {};
  if (diff.b.cross_rank.matched == 0 && !comm.b_lines.empty()) return {};
  const Nanos change = diff.b.cross_rank.straggling - diff.a.cross_rank.straggling;
  if (!same_sign(change, comm.delta())) return {};

  Hypothesis late{.pattern = Pattern::kStraggler, .seen = {.in_b = change > 0ns}};
  const auto claim_up_to = [&](const LineGroup& group, Nanos limit) {
    if (!same_sign(group.delta(), change)) return;
    append(late.claims, diff.claim(group, to_double(limit) / to_double(abs(group.delta()))));
  };
  const Nanos due = std::min(abs(change), abs(comm.delta()));
  claim_up_to(diff.select([](const Line& line) { return is_waiting(line.key); }), due);
  // Waiting that compute hides still pushes back the transfers that follow it.
  claim_up_to(
      diff.select([](const Line& line) { return is_comm_line(line) && !is_waiting(line.key); }),
      due - abs(change_of(late.claims)));
  // What makes the rank late is part of the same cause.
  for (const auto& delay : own_delays(diff.slower_job(change))) {
    const auto is_delayed = [&](const Line& line) { return by_activity(line.key) == delay.first; };
    claim_up_to(diff.select(is_delayed), delay.second);
  }
  return {late};
}

Hypotheses communication(const DiffFeatures& diff) {
  const Nanos delta = diff.collectives.delta();
  if (delta == 0ns) return {};
  const std::vector<CollectiveChange> changes =
      collective_changes(diff.a, diff.b, diff.collectives, delta);
  // Work that follows a collective waits in the queue a little longer.
  const GapClaim gaps{.limit = part_of(delta, diff.thresholds.max_side_effect_share)};
  Hypothesis any{
      .pattern = Pattern::kCommunication, .claims = diff.claim(diff.collectives), .gaps = gaps};
  if (std::ranges::all_of(changes, &CollectiveChange::same_volume)) {
    any.strength = Confidence::kMedium;
    any.at_least = diff.noise();
  }
  std::optional<Hypothesis> repeated = repeated_collective(diff, changes.front());
  if (!repeated) return {any};
  repeated->gaps = gaps;
  return {any, *repeated};
}

}  // namespace laptime::detectors
