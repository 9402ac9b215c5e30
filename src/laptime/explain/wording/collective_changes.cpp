#include "laptime/explain/wording/collective_changes.h"

#include <fmt/format.h>

#include "laptime/analysis/job/traffic.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/explain/wording/traffic_text.h"

namespace laptime {
namespace {

/// The runs that are compared, and what they are called.
struct NamedRuns {
  const DiffFeatures& diff;
  Sides<std::string> names;
};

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
std::string why_it_changed(const NamedRuns& runs, const CollectiveChange& change) {
  const double min_growth = runs.diff.thresholds.min_traffic_factor;
  std::optional<OperationTraffic> slow = change.a;
  std::optional<OperationTraffic> fast = change.b;
  if (change.delta > 0ns) std::swap(slow, fast);
  if (!slow) return "";
  if (!fast) {
    if (change.in_both) return "";
    return fmt::format(", which {} does not run", runs.names.faster(change.delta));
  }
  const int slow_size = slow->main.group.size;
  const int fast_size = fast->main.group.size;
  if (slow_size > 0 && fast_size > 0 && slow_size != fast_size) {
    return fmt::format(", in groups of {} against {}", slow_size, fast_size);
  }
  if (is_overlap_change(change)) return ": compute hides less of it";
  const bool same_unit = slow->main.bytes.has_value() == fast->main.bytes.has_value();
  if (same_unit && volume_of(*slow) > min_growth * volume_of(*fast)) return ": it moves more data";
  if (slow->calls > min_growth * fast->calls) return ", in more and smaller calls";
  if (!slow->split || !fast->split) return "";
  const Job& job = runs.diff.slower_job(change.delta);
  if (const std::string untraced = untraced_label(job); !untraced.empty()) {
    return ", in transfers or in waiting for the untraced " + untraced;
  }
  const Nanos more_transfer = slow->split->transfer - fast->split->transfer;
  const Nanos more_waiting = slow->split->wait - fast->split->wait;
  if (more_transfer >= more_waiting) return ": the transfers are slower";
  return ", mostly " + waiting_without_straggler_text(job);
}

std::string communication_summary(const NamedRuns& runs,
                                  const std::vector<CollectiveChange>& changes, Nanos delta) {
  // To stay one sentence, the summary names only a few other operations, each of some weight.
  constexpr std::size_t kMaxOthers = 2;
  constexpr double kMinOtherShare = 0.1;
  const CollectiveChange& main = changes.front();
  std::string summary = fmt::format("{} spends {} more per step in {}{}", runs.names.slower(delta),
                                    format_time(abs(main.delta)), operation_words(main.operation),
                                    why_it_changed(runs, main));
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
std::vector<Evidence> traffic_evidence(const NamedRuns& runs, const CollectiveChange& change,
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
  if (surely_has_no_straggler(runs.diff.a) && surely_has_no_straggler(runs.diff.b)) {
    waiting += ", with no straggler";
  }
  rows.push_back({"  waiting", waiting});
  return rows;
}

std::vector<Evidence> collective_evidence(const NamedRuns& runs, const CollectiveChange& change) {
  if (change.a && change.b) return traffic_evidence(runs, change, *change.a, *change.b);
  if (change.in_both) return {};
  const auto only_in = [&](const std::string& run, const OperationTraffic& traffic) {
    return Evidence{operation_words(change.operation) + ", only in " + run,
                    volume_text(traffic) + ", " + format_time(abs(change.delta))};
  };
  if (change.a) return {only_in(runs.names.a, *change.a)};
  if (change.b) return {only_in(runs.names.b, *change.b)};
  return {};
}

}  // namespace

Explanation describe_collective_changes(const DiffFeatures& diff, const LineGroup& comm, Nanos time,
                                        const SideNames& names) {
  const NamedRuns runs{diff, {names.a, names.b}};
  const std::vector<CollectiveChange> changes = collective_changes(diff.a, diff.b, comm, time);
  Explanation explanation{
      .summary = communication_summary(runs, changes, time),
      .advice = communication_advice(diff.slower_job(time), changes.front().operation)};
  // Where a straggler has had its share, what is left is not the whole change of any operation.
  if (time != comm.delta()) {
    explanation.summary =
        runs.names.slower(time) + " spends more in collectives, apart from stragglers";
  }
  for (const CollectiveChange& change : changes) {
    std::ranges::move(collective_evidence(runs, change), std::back_inserter(explanation.evidence));
  }
  return explanation;
}

}  // namespace laptime
