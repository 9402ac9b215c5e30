#include "laptime/commands/views/cross_rank_blocks.h"

#include <fmt/format.h>

#include "laptime/analysis/job/topology.h"
#include "laptime/analysis/job/traffic.h"
#include "laptime/base/pool.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/cross_rank_data.h"
#include "laptime/commands/views/rates.h"
#include "laptime/explain/features.h"
#include "laptime/explain/traffic_facts.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

std::string roster_text(const Job& job) {
  constexpr std::array kSources{"their traces", "file names", "order"};
  const Roster& roster = job.roster;
  std::vector<int> shown;
  for (const RankProfile& rank : job.profile.ranks) shown.push_back(rank.rank);
  std::string text = "R" + ranks_label(shown).substr(1);
  if (roster.world_size) text += fmt::format(" of {}", *roster.world_size);
  text += fmt::format(", numbered by {}", shown.size() == 1 && roster.source == RankSource::kTrace
                                              ? "its trace"
                                              : kSources.at(index_of(roster.source)));
  if (!roster.missing.empty()) text += "; no trace of " + ranges_text(roster.missing);
  if (!roster.left_out.empty()) text += "; left out " + ranges_text(roster.left_out);
  return text + ".";
}

std::string clocks_text(const Job& job) {
  std::vector<std::string> offsets;
  for (const RankClock& clock : job.cross_rank.clocks) {
    if (clock.offset == 0ns) continue;
    offsets.push_back(fmt::format("rank {}{} {}", clock.rank,
                                  clock.host.empty() ? "" : " (" + clock.host + ")",
                                  format_change(clock.offset)));
  }
  return offsets.empty() ? "no clock was shifted"
                         : "clock offsets taken out: " + list_in_words(offsets, 3);
}

std::string matching_text(const Job& job) {
  const CrossRankAnalysis& cross_rank = job.cross_rank;
  if (job.roster.traced == 1 && cross_rank.matched == 0) {
    return job.profile.ranks[0].devices.size() > 1
               ? "Transfer is not told from waiting, since it is not known which devices met."
               : "Telling transfer from waiting needs the other ranks' traces.";
  }
  const std::string calls = count_of(cross_rank.calls, "collective call");
  if (cross_rank.matched == 0) return "None of the " + calls + " could be matched across ranks.";
  std::string late =
      untraced_label(job).empty() ? "no rank is a straggler" : "no traced rank is a straggler";
  if (!cross_rank.late_ranks.empty()) {
    late = ranks_label(cross_rank.late_ranks) +
           (cross_rank.late_ranks.size() == 1 ? " is a straggler" : " are stragglers");
  }
  return fmt::format("Matched {} across ranks; {}; {}.",
                     cross_rank.matched == cross_rank.calls
                         ? "all " + calls
                         : fmt::format("{} of {}", cross_rank.matched, calls),
                     late, clocks_text(job));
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

std::vector<std::string> teamwork_lines(const Job& job) {
  std::vector<std::string> lines;
  const Roster& roster = job.roster;
  if (roster.traced + roster.left_out.size() > 1 || roster.world_size > 1 ||
      roster.source == RankSource::kFileName) {
    lines.push_back(roster_text(job));
  }
  if (!job.cross_rank.topology.empty()) {
    const char* heading = job.cross_rank.guessed > 0 && roster.traced > 2
                              ? "Topology, with groups guessed where none are recorded: "
                              : "Topology: ";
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
  const Value transfer =
      times.transfer ? Value(*times.transfer) : "up to " + format_time(times.comm);
  return {times.compute, transfer, times.waiting, times.copy, times.idle};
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

List traffic_cells(const Traffic& traffic) {
  const ProcessGroup& group = traffic.group;
  std::string name = operation_words(traffic.operation);
  if (group.size > 0) name += fmt::format(", {} ranks", group.size);
  if (!group.purpose().empty()) name += " (" + group.purpose() + ")";
  return {traffic.transfer ? Value(*traffic.transfer) : "up to " + format_time(traffic.busy),
          traffic.wait,
          share(traffic.under_compute, traffic.busy),
          traffic.calls,
          traffic.bytes,
          traffic.bus_bandwidth(),
          name};
}

Table traffic_table(const Job& job, const Roofline* roofline) {
  Table table{kTrafficTitle, traffic_columns()};
  const bool has_ceilings =
      roofline != nullptr && roofline->device() && !roofline->device()->busbw_gbps.empty();
  if (has_ceilings) table.columns.insert(table.columns.end() - 1, {"ceiling", Unit::kPercent});
  for (const Traffic& row : merge_groups(job.cross_rank.traffic)) {
    List& cells = table.rows.emplace_back(traffic_cells(row));
    if (has_ceilings) cells.insert(cells.end() - 1, link_share(row, *roofline));
  }
  return table;
}

Table ranks_table(const Job& job) {
  Table table = times_table("By rank, without what compute hides", "rank");
  if (job.profile.ranks.size() < 2) return table;
  std::map<int, Nanos> delays;
  for (const Straggler& straggler : job.cross_rank.stragglers)
    delays[straggler.rank] = straggler.delay;
  std::vector<std::pair<int, Breakdown>> ranks;
  for (const RankProfile& rank : job.profile.ranks) {
    ranks.emplace_back(rank.rank, breakdown_of(job, std::array{&rank}));
  }
  std::ranges::stable_sort(ranks, {}, [&](const auto& rank) {
    const Breakdown& times = rank.second;
    return std::pair(!delays.contains(rank.first), times.waiting.value_or(0ns) - times.step);
  });
  for (const auto& [rank, times] : ranks) {
    add_times(table, times,
              delays.contains(rank) ? fmt::format("{}, late by {}", rank, format_time(delays[rank]))
                                    : std::to_string(rank));
  }
  return table;
}

Table roles_table(const Job& job) {
  Table table = times_table("Ranks that do different work", "ranks");
  const std::vector<Role> roles = roles_of(job);
  if (roles.size() < 2) return table;
  for (const Role& role : roles) add_times(table, role.times, ranges_text(role.ranks));
  return table;
}

Table critical_path_table(const Job& job) {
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
    std::vector<int> ranks;
    for (const auto& [rank, part] : by_rank) {
      if (part >= time / 10 / std::ssize(by_rank)) ranks.push_back(rank);
    }
    table.rows.push_back({time, share(time, whole), kWords.at(index_of(activity.kind)),
                          ranges_text(ranks, 3), brief_location(activity.scope)});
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
