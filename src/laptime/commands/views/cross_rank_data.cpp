#include "laptime/commands/views/cross_rank_data.h"

#include "laptime/analysis/job/topology.h"
#include "laptime/commands/views/explanations.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/wording/straggler_text.h"

namespace laptime {
namespace {

/// A group's size is 0 where the trace does not record it.
Value known_count(int count) {
  return value_if(count > 0, count);
}

Object excess_data(const StragglerExcess& excess) {
  Object row = key_data(excess.line.key);
  append(row, {{"ns", excess.line.time},
               {"others_ns", excess.usual.time},
               {"where", where_data(where_of(excess.line))}});
  return row;
}

}  // namespace

Object breakdown_data(const Breakdown& times) {
  return {{"compute_ns", times.compute}, {"transfer_ns", times.transfer},
          {"wait_ns", times.waiting},    {"comm_ns", times.comm},
          {"copy_ns", times.copy},       {"idle_ns", times.idle}};
}

Object roster_data(const Job& job) {
  return {
      {"world_size", job.inventory.world_size},       {"traced_ranks", job.inventory.traced},
      {"missing_ranks", job.inventory.missing},       {"left_out_ranks", job.inventory.left_out},
      {"numbered_by", name_of(job.inventory.source)}, {"collective_calls", job.cross_rank.calls},
      {"matched_calls", job.cross_rank.matched},      {"guessed_calls", job.cross_rank.guessed}};
}

List ranks_data(const Job& job) {
  List rows;
  for (const RankProfile& rank : job.profile.ranks) {
    const Breakdown times = breakdown_of(job, std::array{&rank});
    Object row{{"rank", rank.rank},
               {"source", rank.source},
               {"numbered_by", name_of(rank.rank_source)},
               {"step_ns", times.step}};
    append(row, breakdown_data(times));
    rows.emplace_back(std::move(row));
  }
  return rows;
}

List roles_data(const Job& job) {
  List rows;
  for (const RoleTotals& role : role_totals(job)) {
    Object row{{"ranks", role.ranks}, {"step_ns", role.times.step}};
    append(row, breakdown_data(role.times));
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Object traffic_data(const CollectiveTraffic& traffic) {
  const ProcessGroup& group = traffic.group;
  return {{"operation", traffic.operation},
          {"group", null_if_empty(group.name)},
          {"description", null_if_empty(group.description)},
          {"ranks", value_if(!group.ranks.empty(), group.ranks)},
          {"group_size", known_count(group.size)},
          {"bytes", integer_if_whole(traffic.bytes)},
          {"algorithm", null_if_empty(traffic.algorithm)},
          {"calls", integer_if_whole(traffic.calls)},
          {"matched", integer_if_whole(traffic.matched)},
          {"transfer_ns", traffic.transfer},
          {"wait_ns", traffic.wait},
          {"busy_ns", traffic.busy},
          {"overlap", share(traffic.under_compute, traffic.busy)},
          {"algbw_gbps", traffic.algorithm_bandwidth()},
          {"busbw_gbps", traffic.bus_bandwidth()}};
}

List collectives_data(const Job& job) {
  List rows;
  for (const CollectiveTraffic& traffic : job.cross_rank.traffic) {
    rows.emplace_back(traffic_data(traffic));
  }
  return rows;
}

List stragglers_data(const Job& job) {
  List rows;
  for (const Straggler& straggler : job.cross_rank.stragglers) {
    List instead;
    for (const StragglerExcess& excess : straggler.instead) {
      instead.emplace_back(excess_data(excess));
    }
    rows.emplace_back(Object{{"rank", straggler.rank},
                             {"ns", straggler.caused},
                             {"passed_on_ns", straggler.passed_on},
                             {"delay_ns", straggler.delay},
                             {"late_steps", straggler.late_steps},
                             {"steps", straggler.steps},
                             {"summary", null_if_empty(activity_text(straggler))},
                             {"instead", std::move(instead)}});
  }
  return rows;
}

List clocks_data(const Job& job) {
  List rows;
  for (const RankClock& clock : job.cross_rank.clocks) {
    const bool known = clock.estimate.has_value();
    rows.emplace_back(Object{{"rank", clock.rank},
                             {"host", null_if_empty(clock.host)},
                             {"offset_ns", value_if(known, clock.offset)},
                             {"applied", clock.offset != 0ns},
                             {"estimate_ns", clock.estimate},
                             {"scatter_ns", value_if(known, clock.scatter)}});
  }
  return rows;
}

Value topology_data(const Job& job) {
  if (job.cross_rank.topology.empty()) return {};
  List dimensions;
  for (const ParallelDimension& dimension : job.cross_rank.topology) {
    dimensions.emplace_back(Object{{"scheme", name_of(dimension.scheme)},
                                   {"size", known_count(dimension.size)},
                                   {"description", null_if_empty(dimension.description)},
                                   {"groups", dimension.groups}});
  }
  return Object{{"summary", topology_text(job.cross_rank.topology)},
                {"label", topology_label(job.cross_rank.topology)},
                {"dimensions", std::move(dimensions)}};
}

Value critical_path_data(const Job& job) {
  if (!job.cross_rank.path) return {};
  const CriticalPath& path = *job.cross_rank.path;
  Nanos total{};
  std::map<PathKind, Nanos> by_kind;
  List pieces;
  for (const PathPiece& piece : path.pieces) {
    total += piece.time;
    by_kind[piece.kind] += piece.time;
    pieces.emplace_back(Object{{"rank", piece.rank},
                               {"kind", name_of(piece.kind)},
                               {"scope", piece.scope},
                               {"ns", piece.time}});
  }
  Object data{
      {"ns", total}, {"hops", integer_if_whole(path.hops)}, {"replay_error", path.replay_error}};
  for (const char* name : kNames<PathKind>) {
    data.push_back({std::string(name) + "_ns", by_kind[from_name<PathKind>(name).value()]});
  }
  data.push_back({"pieces", std::move(pieces)});
  return data;
}

Object what_if_data(const Job& job) {
  WhatIf bounds;
  if (job.cross_rank.path) bounds = job.cross_rank.path->what_if;
  return {{"no_waiting_ns", bounds.no_waiting},
          {"no_stragglers_ns", bounds.no_stragglers},
          {"comm_hidden_ns", bounds.comm_hidden},
          {"no_host_gaps_ns", bounds.no_host_gaps}};
}

}  // namespace laptime
