#include "laptime/commands/views/cross_rank_blocks.h"

#include <fmt/format.h>

#include "laptime/analysis/job/topology.h"
#include "laptime/analysis/job/traffic.h"
#include "laptime/analysis/roofline/link_share.h"
#include "laptime/base/pool.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/amounts.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/explain/wording/traffic_text.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

// Longer lists of ranks end in "and N more".
constexpr std::size_t kMaxListedRanks = 3;

/// Returns "Ranks 0-3 of 8, numbered by their traces; no trace of 4-7."
std::string roster_text(const Job& job) {
  constexpr std::array kSources{"their traces", "file names", "order"};  // by RankSource
  const RankInventory& inventory = job.inventory;
  std::vector<int> shown;
  for (const RankProfile& rank : job.profile.ranks) shown.push_back(rank.rank);
  std::string text = "R" + ranks_label(shown).substr(1);
  if (inventory.world_size) text += fmt::format(" of {}", *inventory.world_size);
  const char* source = kSources.at(index_of(inventory.source));
  if (shown.size() == 1 && inventory.source == RankSource::kTrace) source = "its trace";
  text += fmt::format(", numbered by {}", source);
  if (!inventory.missing.empty()) text += "; no trace of " + ranges_text(inventory.missing);
  if (!inventory.left_out.empty()) text += "; left out " + ranges_text(inventory.left_out);
  return text + ".";
}

std::string clocks_text(const Job& job) {
  std::vector<std::string> offsets;
  for (const RankClock& clock : job.cross_rank.clocks) {
    if (clock.offset == 0ns) continue;
    std::string rank = fmt::format("rank {}", clock.rank);
    if (!clock.host.empty()) rank += " (" + clock.host + ")";
    offsets.push_back(rank + " " + format_change(clock.offset));
  }
  if (offsets.empty()) return "no clock was shifted";
  return "clock offsets taken out: " + list_in_words(offsets, kMaxListedRanks);
}

std::string late_ranks_text(const Job& job) {
  const std::vector<int>& late = job.cross_rank.late_ranks;
  if (late.size() == 1) return ranks_label(late) + " is a straggler";
  if (late.size() > 1) return ranks_label(late) + " are stragglers";
  if (untraced_label(job).empty()) return "no rank is a straggler";
  return "no traced rank is a straggler";
}

std::string matching_text(const Job& job) {
  const CrossRankAnalysis& cross_rank = job.cross_rank;
  if (job.inventory.traced == 1 && cross_rank.matched == 0) {
    if (job.profile.ranks[0].devices.size() > 1) {
      return "Transfer is not told from waiting, since it is not known which devices met.";
    }
    return "Telling transfer from waiting needs the other ranks' traces.";
  }
  const std::string calls = count_of(cross_rank.calls, "collective call");
  if (cross_rank.matched == 0) return "None of the " + calls + " could be matched across ranks.";
  std::string matched = "all " + calls;
  if (cross_rank.matched != cross_rank.calls) {
    matched = fmt::format("{} of {}", cross_rank.matched, calls);
  }
  return fmt::format("Matched {} across ranks; {}; {}.", matched, late_ranks_text(job),
                     clocks_text(job));
}

/// Where transfer is not told from waiting, the time of both is an upper bound on it.
Value transfer_cell(std::optional<Nanos> transfer, Nanos with_waiting) {
  if (transfer) return *transfer;
  return "up to " + format_time(with_waiting);
}

Table times_table(std::string title, std::string last_heading) {
  Table table{std::move(title), {{"step", Unit::kTime}}};
  std::ranges::move(breakdown_columns(), std::back_inserter(table.columns));
  table.columns.push_back({std::move(last_heading)});
  return table;
}

void add_times(Table& table, const Breakdown& times, std::string name) {
  List& row = table.rows.emplace_back(breakdown_cells(times));
  row.insert(row.begin(), times.step);
  row.emplace_back(std::move(name));
}

}  // namespace

std::vector<std::string> cross_rank_sentences(const Job& job) {
  std::vector<std::string> lines;
  const RankInventory& inventory = job.inventory;
  if (inventory.traced + inventory.left_out.size() > 1 || inventory.world_size > 1 ||
      inventory.source == RankSource::kFileName) {
    lines.push_back(roster_text(job));
  }
  if (!job.cross_rank.topology.empty()) {
    // Two ranks can form only one group, so a guess at it is no guess.
    const char* heading = "Topology: ";
    if (job.cross_rank.guessed > 0 && inventory.traced > 2) {
      heading = "Topology, with groups guessed where none are recorded: ";
    }
    lines.push_back(heading + topology_text(job.cross_rank.topology) + ".");
  }
  if (job.cross_rank.calls > 0) lines.push_back(matching_text(job));
  return lines;
}

std::vector<Column> breakdown_columns() {
  return {{"compute", Unit::kTime},
          {"transfer", Unit::kTime},
          {"waiting", Unit::kTime},
          {"copies", Unit::kTime},
          {"idle", Unit::kTime}};
}

List breakdown_cells(const Breakdown& times) {
  return {times.compute, transfer_cell(times.transfer, times.comm), times.waiting, times.copy,
          times.idle};
}

std::vector<Column> traffic_columns() {
  return {{"transfer", Unit::kTime},
          {"waiting", Unit::kTime},
          {"hidden", Unit::kPercent},
          {"calls", Unit::kNumber},
          {"size", Unit::kBytes},
          {"bus GB/s", Unit::kNumber},
          {"collective"}};
}

List traffic_cells(const CollectiveTraffic& traffic) {
  const ProcessGroup& group = traffic.group;
  std::string name = operation_words(traffic.operation);
  if (group.size > 0) name += fmt::format(", {} ranks", group.size);
  if (!group.purpose().empty()) name += " (" + group.purpose() + ")";
  return {transfer_cell(traffic.transfer, traffic.busy),
          traffic.wait,
          share(traffic.under_compute, traffic.busy),
          traffic.calls,
          traffic.bytes,
          traffic.bus_bandwidth(),
          name};
}

Table traffic_table(const Job& job, const Roofline* roofline) {
  Table table{kTrafficTitle, traffic_columns()};
  bool has_ceilings = false;
  if (roofline != nullptr) {
    const std::optional<DeviceSpec>& device = roofline->device();
    has_ceilings = device && !device->busbw_gbps.empty();
  }
  if (has_ceilings) table.columns.insert(table.columns.end() - 1, {"ceiling", Unit::kPercent});
  for (const CollectiveTraffic& row : merge_groups(job.cross_rank.traffic)) {
    List& cells = table.rows.emplace_back(traffic_cells(row));
    if (has_ceilings) cells.insert(cells.end() - 1, link_share(row, *roofline));
  }
  return table;
}

Table ranks_table(const Job& job) {
  Table table = times_table("By rank, without what compute hides", "rank");
  if (job.profile.ranks.size() < 2) return table;
  std::map<int, Nanos> delays;
  for (const Straggler& straggler : job.cross_rank.stragglers) {
    delays[straggler.rank] = straggler.delay;
  }
  std::vector<std::pair<int, Breakdown>> ranks;
  for (const RankProfile& rank : job.profile.ranks) {
    ranks.emplace_back(rank.rank, breakdown_of(job, std::array{&rank}));
  }
  std::ranges::stable_sort(ranks, {}, [&](const auto& rank) {
    const Breakdown& times = rank.second;
    const Nanos own_time = times.step - times.waiting.value_or(0ns);
    return std::pair(!delays.contains(rank.first), -own_time);
  });
  for (const auto& [rank, times] : ranks) {
    std::string name = std::to_string(rank);
    if (delays.contains(rank)) name += ", late by " + format_time(delays[rank]);
    add_times(table, times, name);
  }
  return table;
}

Table roles_table(const Job& job) {
  Table table = times_table("Ranks that do different work", "ranks");
  const std::vector<RoleTotals> roles = role_totals(job);
  if (roles.size() < 2) return table;
  for (const RoleTotals& role : roles) add_times(table, role.times, ranges_text(role.ranks));
  return table;
}

Table critical_path_table(const Job& job) {
  // A rank is named only if it has this much of an even share of an activity's time.
  constexpr double kMinOfEvenShare = 0.1;
  // These are in the order of PathKind.
  constexpr std::array kWords{"host",   "device queue", "compute",
                              "copies", "collectives",  "unknown"};
  Table table{
      "Critical path",
      {{"per step", Unit::kTime}, {"share", Unit::kPercent}, {"in"}, {"ranks"}, {"annotation"}}};
  if (!job.cross_rank.path) return table;
  std::map<PathActivity, std::map<int, Nanos>> by_activity;
  Nanos whole{};
  for (const PathPiece& piece : job.cross_rank.path->pieces) {
    by_activity[piece][piece.rank] = piece.time;
    whole += piece.time;
  }
  for (const auto& [activity, by_rank] : by_activity) {
    Nanos time{};
    for (const auto& [rank, part] : by_rank) time += part;
    const Nanos smallest = fraction_of(time, kMinOfEvenShare) / std::ssize(by_rank);
    std::vector<int> ranks;
    for (const auto& [rank, part] : by_rank) {
      if (part >= smallest) ranks.push_back(rank);
    }
    table.rows.push_back({time, share(time, whole), kWords.at(index_of(activity.kind)),
                          ranges_text(ranks, kMaxListedRanks), brief_location(activity.scope)});
  }
  std::ranges::stable_sort(table.rows, std::greater(),
                           [](const List& row) { return row[0].number(); });
  return table;
}

Table what_if_table(const Job& job) {
  Table table{"The step at best", {{"step", Unit::kTime}, {"change", Unit::kChange}, {"with"}}};
  if (!job.cross_rank.path) return table;
  const WhatIf& bounds = job.cross_rank.path->what_if;
  const auto add = [&](std::optional<Nanos> step, const char* condition) {
    if (step) table.rows.push_back({*step, *step - job.ledger.step, condition});
  };
  add(bounds.no_stragglers, "no waiting, and stragglers as quick as the other ranks");
  add(bounds.no_waiting, "no waiting: the same work, shared evenly among the ranks");
  add(bounds.comm_hidden, "communication fully hidden");
  add(bounds.no_host_gaps, "no host gaps");
  return table;
}

}  // namespace laptime
