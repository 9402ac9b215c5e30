#include "laptime/analysis/job/traffic.h"

#include <map>
#include <set>

namespace laptime {
namespace {

/// The amounts per step of one row, summed over devices.
struct TrafficSum {
  CollectiveTraffic row;
  double calls = 0;
  double matched = 0;
  double busy = 0;
  double under_compute = 0;
  double wait = 0;

  void add(const CollectiveCall& call, const CallOutcome& outcome, double steps) {
    calls += 1 / steps;
    busy += to_double(call.length()) / steps;
    under_compute += to_double(call.under_compute) / steps;
    if (!outcome.transfer) return;
    matched += 1 / steps;
    wait += to_double(call.length() - *outcome.transfer) / steps;
    if (!outcome.whole || outcome.is_buffered) return;
    ++row.whole_calls;
    row.whole_transfer += to_double(*outcome.transfer);
  }

  void add(const CollectiveTraffic& more) {
    const auto weight = static_cast<double>(more.devices);
    row.devices += more.devices;
    calls += more.calls * weight;
    matched += more.matched * weight;
    busy += to_double(more.busy) * weight;
    under_compute += to_double(more.under_compute) * weight;
    row.whole_calls += more.whole_calls;
    row.whole_transfer += more.whole_transfer;
    wait += to_double(more.wait.value_or(0ns)) * weight;
  }

  [[nodiscard]] CollectiveTraffic mean() const {
    const auto devices = static_cast<double>(row.devices);
    // Counts are sums of fractions, so they are rounded to six places to hide the arithmetic's
    // error.
    const auto count = [&](double sum) { return std::round(sum / devices * 1e6) / 1e6; };
    CollectiveTraffic result = row;
    result.calls = count(calls);
    result.matched = count(matched);
    result.busy = to_nanos(busy / devices);
    result.under_compute = to_nanos(under_compute / devices);
    if (matched > 0) {
      result.wait = to_nanos(wait / devices);
      result.transfer = result.busy - *result.wait;
    }
    return result;
  }
};

std::vector<CollectiveTraffic> longest_first(const auto& sums) {
  std::vector<CollectiveTraffic> rows;
  rows.reserve(sums.size());
  for (const auto& [key, sum] : sums) rows.push_back(sum.mean());
  std::ranges::stable_sort(rows, std::greater(), [](const CollectiveTraffic& row) {
    return to_double(row.busy) * static_cast<double>(row.devices);
  });
  return rows;
}

}  // namespace

std::vector<CollectiveTraffic> find_traffic(const MatchedCollectives& collectives,
                                            const Selection& selection) {
  using Key = std::tuple<std::uint32_t, std::string_view, double>;  // communicator, operation, size
  struct Members {
    std::set<std::pair<std::uint32_t, std::size_t>> devices;
    std::set<int> peers;
  };
  const Ranks ranks = collectives.ranks;
  std::map<Key, TrafficSum> sums;
  std::map<Key, Members> members_by_row;
  std::vector<double> steady;
  for (const RankProfile& rank : ranks) steady.push_back(static_cast<double>(rank.steady_count()));
  for_each_call(ranks, [&](CallRef ref) {
    const RankProfile& rank = ranks[ref.rank];
    const CollectiveCall& call = call_of(ranks, ref);
    const CollectiveKind& kind = kind_of(ranks, ref);
    if (!selection.has(rank) || !rank.is_steady(call.step) || !selection.has(kind.line)) return;
    const CallOutcome& outcome = collectives.outcomes[ref];
    const std::uint32_t communicator = collectives.matching.communicator_index(ranks, ref);
    const Key key(communicator, kind.line.operation, std::max(outcome.bytes, -1.0));
    const auto [sum, is_new] = sums.try_emplace(key);
    if (is_new) {
      CollectiveTraffic& row = sum->second.row;
      row.operation = kind.line.operation;
      row.group = collectives.matching.communicators[communicator].group;
      if (outcome.bytes >= 0) row.bytes = outcome.bytes;
      row.algorithm = kind.algorithm;
    }
    sum->second.add(call, outcome, steady[ref.rank]);
    Members& members = members_by_row[key];
    members.devices.emplace(ref.rank, kind.ledger);
    if (!kind.has_peers()) return;
    members.peers.insert(rank.rank);
    members.peers.insert(kind.sends_to.begin(), kind.sends_to.end());
    members.peers.insert(kind.receives_from.begin(), kind.receives_from.end());
  });
  for (const auto& [key, members] : members_by_row) {
    CollectiveTraffic& row = sums[key].row;
    row.devices = members.devices.size();
    if (!members.peers.empty()) row.group.ranks.assign(members.peers.begin(), members.peers.end());
  }
  return longest_first(sums);
}

std::vector<CollectiveTraffic> merge_groups(const std::vector<CollectiveTraffic>& rows) {
  std::map<std::tuple<std::string, std::string, int, std::optional<double>>, TrafficSum> sums;
  for (const CollectiveTraffic& row : rows) {
    const ProcessGroup group{.description = row.group.description, .size = row.group.size};
    const TrafficSum none{{row.operation, group, row.bytes, row.algorithm}};
    sums.try_emplace({row.operation, group.description, group.size, row.bytes}, none)
        .first->second.add(row);
  }
  return longest_first(sums);
}

std::string operation_words(std::string_view operation) {
  if (operation == "send_recv") return "send and receive";
  if (operation == "recv") return "receive";
  std::string words(operation);
  if (operation.starts_with("all_") || operation == "reduce_scatter") {
    std::ranges::replace(words, '_', '-');
  }
  return words;
}

}  // namespace laptime
