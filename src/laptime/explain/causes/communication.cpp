// The cause `communication`: time in collectives that no one rank is to blame for. It claims all
// the change that stragglers left in collectives, and says why the main operation changed.
#include <fmt/format.h>

#include "laptime/analysis/job/traffic.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"
#include "laptime/explain/traffic_text.h"

namespace laptime::rules {
namespace {

/// One collective operation, such as all_reduce, in the two runs.
struct CollectiveChange {
  std::string operation;
  Nanos delta{};  ///< The change of its time in the ledger.
  /// Whether both ledgers have it. An old saved profile has no traffic, even for what it ran.
  bool in_both = false;
  std::optional<OperationTraffic> a;
  std::optional<OperationTraffic> b;

  [[nodiscard]] bool same_volume() const { return a && b && volume_text(*a) == volume_text(*b); }
};

/// Returns the operations in `comm`, the largest change in the direction of `delta` first.
std::vector<CollectiveChange> collective_changes(const Attribution& diff, const LineGroup& comm,
                                                 Nanos delta) {
  // Beside the main operation, one that changed by less than this share of it is noise.
  constexpr double kMinShareOfMain = 0.02;
  std::map<std::string, Nanos> by_operation;
  for (const Line* line : comm.a_lines) by_operation[line->key.operation] -= line->time;
  for (const Line* line : comm.b_lines) by_operation[line->key.operation] += line->time;
  std::vector<CollectiveChange> changes;
  changes.reserve(by_operation.size());
  for (const auto& [operation, time] : by_operation) changes.push_back({operation, time});
  const int direction = delta > 0ns ? 1 : -1;
  std::ranges::stable_sort(changes, std::greater(), [&](const CollectiveChange& change) {
    return direction * change.delta;
  });
  const Nanos smallest = fraction_of(abs(changes.front().delta), kMinShareOfMain);
  std::erase_if(changes,
                [&](const CollectiveChange& change) { return abs(change.delta) < smallest; });
  for (CollectiveChange& change : changes) {
    const auto runs_it = [&](const Line* line) { return line->key.operation == change.operation; };
    change.in_both =
        std::ranges::any_of(comm.a_lines, runs_it) && std::ranges::any_of(comm.b_lines, runs_it);
    change.a = traffic_of(diff.a, change.operation);
    change.b = traffic_of(diff.b, change.operation);
  }
  return changes;
}

std::string hidden_share_text(const OperationTraffic& traffic) {
  return format_percent(share(traffic.under_compute, traffic.busy).value_or(0));
}

/// Returns whether the collectives' own durations account for less than half of the change in
/// their exposed time. Then it is mostly a change in how much of them compute hides.
bool is_overlap_change(const CollectiveChange& change) {
  return change.a && change.b && abs(change.b->busy - change.a->busy) < abs(change.delta) / 2;
}

/// Returns the bytes per step, or the calls where sizes are unknown.
double volume_of(const OperationTraffic& traffic) {
  return traffic.calls * traffic.main.bytes.value_or(1);
}

/// Returns the end of the summary's sentence, which says why an operation changed. It may be empty.
std::string why_it_changed(const Attribution& diff, const CollectiveChange& change) {
  // A smaller growth in bytes or calls would not explain a change that is worth naming.
  constexpr double kMinGrowth = 1.25;
  std::optional<OperationTraffic> slow = change.a;
  std::optional<OperationTraffic> fast = change.b;
  if (change.delta > 0ns) std::swap(slow, fast);
  if (!slow) return "";
  if (!fast) {
    if (change.in_both) return "";
    return fmt::format(", which {} does not run", diff.faster_name(change.delta));
  }
  const int slow_size = slow->main.group.size;
  const int fast_size = fast->main.group.size;
  if (slow_size > 0 && fast_size > 0 && slow_size != fast_size) {
    return fmt::format(", in groups of {} against {}", slow_size, fast_size);
  }
  if (is_overlap_change(change)) return ": compute hides less of it";
  const bool same_unit = slow->main.bytes.has_value() == fast->main.bytes.has_value();
  if (same_unit && volume_of(*slow) > kMinGrowth * volume_of(*fast)) return ": it moves more data";
  if (slow->calls > kMinGrowth * fast->calls) return ", in more and smaller calls";
  if (!slow->split || !fast->split) return "";
  const Job& job = diff.slower_job(change.delta);
  if (const std::string untraced = untraced_label(job); !untraced.empty()) {
    return ", in transfers or in waiting for the untraced " + untraced;
  }
  const Nanos more_transfer = slow->split->transfer - fast->split->transfer;
  const Nanos more_waiting = slow->split->wait - fast->split->wait;
  if (more_transfer >= more_waiting) return ": the transfers are slower";
  return ", mostly " + waiting_without_straggler_text(job);
}

std::string communication_summary(const Attribution& diff,
                                  const std::vector<CollectiveChange>& changes, Nanos delta) {
  // To stay one sentence, the summary names only a few other operations, each of some weight.
  constexpr std::size_t kMaxOthers = 2;
  constexpr double kMinOtherShare = 0.1;
  const CollectiveChange& main = changes.front();
  std::string summary = fmt::format("{} spends {} more per step in {}{}", diff.slower_name(delta),
                                    format_time(abs(main.delta)), operation_words(main.operation),
                                    why_it_changed(diff, main));
  std::vector<std::string> others;
  for (const CollectiveChange& other : std::span(changes).subspan(1)) {
    if (same_sign(other.delta, delta) &&
        abs(other.delta) >= fraction_of(abs(delta), kMinOtherShare)) {
      others.push_back(format_time(abs(other.delta)) + " in " + operation_words(other.operation));
    }
  }
  if (!others.empty()) summary += "; also " + list_in_words(others, kMaxOthers);
  return summary;
}

std::string bandwidth_text(const OperationTraffic& traffic) {
  if (const std::optional<double> gbps = traffic.main.bus_bandwidth()) return format_number(*gbps);
  return "?";
}

/// Returns whether all of the job's ranks were traced, and none of them is late.
bool surely_has_no_straggler(const Job& job) {
  return job.cross_rank.late_ranks.empty() && untraced_label(job).empty();
}

/// Returns the rows for an operation whose traffic is known in both runs.
std::vector<Evidence> traffic_evidence(const Attribution& diff, const CollectiveChange& change,
                                       const OperationTraffic& a, const OperationTraffic& b) {
  std::string volume = volume_text(a);
  if (!change.same_volume()) volume = change_text(volume, volume_text(b));
  std::vector<Evidence> rows{{operation_words(change.operation), volume}};
  if (hidden_share_text(a) != hidden_share_text(b) && is_overlap_change(change)) {
    rows.push_back({"  under compute", change_text(hidden_share_text(a), hidden_share_text(b))});
  }
  if (!a.split || !b.split) {
    rows.push_back({"  duration", time_change_text(a.busy, b.busy) + ", with any waiting"});
    return rows;
  }
  std::string transfer = time_change_text(a.split->transfer, b.split->transfer);
  if (a.main.bus_bandwidth() || b.main.bus_bandwidth()) {
    transfer += fmt::format("  {} -> {} GB/s on the bus", bandwidth_text(a), bandwidth_text(b));
  }
  rows.push_back({"  transfer", transfer});
  std::string waiting = time_change_text(a.split->wait, b.split->wait);
  if (surely_has_no_straggler(diff.a) && surely_has_no_straggler(diff.b)) {
    waiting += ", with no straggler";
  }
  rows.push_back({"  waiting", waiting});
  return rows;
}

std::vector<Evidence> collective_evidence(const Attribution& diff, const CollectiveChange& change) {
  if (change.a && change.b) return traffic_evidence(diff, change, *change.a, *change.b);
  if (change.in_both) return {};
  const auto only_in = [&](const std::string& run, const OperationTraffic& traffic) {
    return Evidence{operation_words(change.operation) + ", only in " + run,
                    volume_text(traffic) + ", " + format_time(abs(change.delta))};
  };
  if (change.a) return {only_in(diff.names.a, *change.a)};
  if (change.b) return {only_in(diff.names.b, *change.b)};
  return {};
}

}  // namespace

void communication(Attribution& diff) {
  const LineGroup comm = diff.select(is_comm_line);
  const Nanos delta = diff.unclaimed(comm);
  if (delta == 0ns) return;
  const std::vector<CollectiveChange> changes = collective_changes(diff, comm, delta);
  if (diff.is_noise(delta) && std::ranges::all_of(changes, &CollectiveChange::same_volume)) return;
  Cause& cause = diff.add_cause(CauseKind::kCommunication, "", comm);
  if (delta == comm.delta()) {
    cause.summary = communication_summary(diff, changes, delta);
  } else {
    // A straggler has had its share, so what is left is not the whole change of any operation.
    cause.summary = diff.slower_name(delta) + " spends more in collectives, apart from stragglers";
  }
  for (const CollectiveChange& change : changes) {
    std::ranges::move(collective_evidence(diff, change), std::back_inserter(cause.evidence));
  }
  cause.advice = communication_advice(diff.slower_job(delta), changes.front().operation);
  diff.claim(cause, comm);
  // Work that follows a collective waits in the queue a little longer.
  const LineGroup queue = diff.idle({IdleReason::kQueue});
  if (abs(diff.unclaimed(queue)) < fraction_of(abs(delta), kMaxSideEffectShare)) {
    diff.claim_if_same_sign(cause, queue);
  }
}

}  // namespace laptime::rules
