#include "laptime/explain/features/traffic.h"

#include "laptime/analysis/job/traffic.h"

namespace laptime {

std::optional<OperationTraffic> traffic_of(const Job& job, const std::string& operation) {
  std::vector<CollectiveTraffic> rows = merge_groups(job.cross_rank.traffic);
  std::erase_if(rows, [&](const CollectiveTraffic& row) { return row.operation != operation; });
  if (rows.empty()) return std::nullopt;
  std::size_t devices = 0;
  for (const RankProfile& rank : job.profile.ranks) devices += rank.ledgers.size();
  OperationTraffic sum{rows.front()};
  for (const CollectiveTraffic& row : rows) {
    // A row is a mean over only the devices that make such calls.
    const double weight = static_cast<double>(row.devices) / static_cast<double>(devices);
    const auto weighted = [&](Nanos time) { return to_nanos(to_double(time) * weight); };
    if (row.bytes != sum.main.bytes) sum.one_size = false;
    sum.calls += row.calls * weight;
    sum.busy += weighted(row.busy);
    sum.under_compute += weighted(row.under_compute);
    if (row.transfer && row.wait) {
      const auto [transfer, wait] = sum.split.value_or(OperationTraffic::Split{});
      sum.split = {transfer + weighted(*row.transfer), wait + weighted(*row.wait)};
    }
  }
  return sum;
}

std::vector<CollectiveChange> collective_changes(const Job& a, const Job& b, const LineGroup& comm,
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
    change.a = traffic_of(a, change.operation);
    change.b = traffic_of(b, change.operation);
  }
  return changes;
}

}  // namespace laptime
