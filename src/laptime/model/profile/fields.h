// The stored name of every field of a Profile. Writing and reading both follow this one list.
#pragma once

#include <concepts>

#include "laptime/model/profile/profile.h"

namespace laptime {

/// Matches `Type` and `const Type`, so that one function serves both reading and writing.
template <typename T, typename Type>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Type>;

/// Types of which there are many, and whose fields are stored in order without their names.
template <typename T>
concept StoredAsRow = MaybeConst<T, CollectiveCall> || MaybeConst<T, Exposure> ||
    MaybeConst<T, GraphNode> || MaybeConst<T, GraphEdge> || MaybeConst<T, StepEdge> ||
    MaybeConst<T, PathSegment> || MaybeConst<T, SketchName> || MaybeConst<T, SketchSlice> ||
    MaybeConst<T, ModuleTime> || MaybeConst<T, PhaseRequests>;

void for_each_tally_field(auto& tally, auto&& field) {
  field("ns", tally.time);
  field("busy_ns", tally.busy);
  field("calls", tally.calls);
}

void for_each_field(MaybeConst<Part> auto& part, auto&& field) {
  field("name", part.name);
  for_each_tally_field(part, field);
}

void for_each_field(MaybeConst<LineKey> auto& key, auto&& field) {
  field("category", key.category);
  field("phase", key.phase);
  field("scope", key.scope);
  field("operation", key.operation);
  field("shapes", key.shapes);
  field("dtype", key.dtype);
  field("variant", key.variant);
}

void for_each_field(MaybeConst<Line> auto& line, auto&& field) {
  for_each_field(line.key, field);
  for_each_tally_field(line, field);
  field("flops", line.cost.flops);
  field("bytes", line.cost.bytes);
  field("blocks", line.blocks);
  for_each_part_list([&](auto list, const char* name) { field(name, line.*list); });
}

void for_each_field(MaybeConst<ModuleTime> auto& module, auto&& field) {
  field("path", module.path);
  field("scope", module.scope);
  field("calls", module.calls);
  field("forward_ns", module.forward);
  field("backward_ns", module.backward);
}

void for_each_field(MaybeConst<Ledger> auto& ledger, auto&& field) {
  field("step_ns", ledger.step);
  field("lines", ledger.lines);
  field("modules", ledger.modules);
}

void for_each_field(MaybeConst<Timeline> auto& timeline, auto&& field) {
  field("span_ns", timeline.span);
  field("compute_ns", timeline.compute);
  field("exposed_comm_ns", timeline.exposed_comm);
  field("exposed_copy_ns", timeline.exposed_copy);
  field("idle_ns", timeline.idle);
}

void for_each_field(MaybeConst<DeviceProperties> auto& properties, auto&& field) {
  field("compute_units", properties.compute_units);
  field("memory_bytes", properties.memory_bytes);
  field("compute_major", properties.compute_major);
  field("compute_minor", properties.compute_minor);
}

void for_each_field(MaybeConst<DeviceProfile> auto& device, auto&& field) {
  field("index", device.index);
  field("name", device.name);
  field("timeline", device.timeline);
  field("properties", device.properties);
}

void for_each_field(MaybeConst<PhaseRequests> auto& requests, auto&& field) {
  field("count", requests.count);
  field("tokens", requests.tokens);
  field("keys", requests.keys);
  field("pairs", requests.pairs);
}

void for_each_field(MaybeConst<ServedBatch> auto& batch, auto&& field) {
  field("prefill", batch.prefill);
  field("decode", batch.decode);
  field("padded_tokens", batch.padded_tokens);
}

void for_each_field(MaybeConst<Step> auto& step, auto&& field) {
  field("duration_ns", step.duration);
  field("use", step.use);
  field("compiling_ns", step.compiling);
  field("number", step.number);
  field("kind", step.kind);
  field("size", step.size);
  field("batch", step.batch);
  field("idle_ns", step.idle);
}

void for_each_field(MaybeConst<StepKind> auto& kind, auto&& field) {
  field("name", kind.name);
  field("family", kind.family);
  field("unit", kind.unit);
  field("period", kind.period);
  field("fingerprint", kind.fingerprint);
}

void for_each_field(MaybeConst<StepGroup> auto& group, auto&& field) {
  field("steps", group.steps);
  field("ledgers", group.ledgers);
  field("launches", group.launches);
  field("graph_launches", group.graph_launches);
}

void for_each_field(MaybeConst<GraphUse> auto& use, auto&& field) {
  field("replayed_ns", use.replayed);
  field("described_ns", use.described);
  field("captured", use.captured);
}

void for_each_field(MaybeConst<HostProfile> auto& host, auto&& field) {
  field("fixed_costs_ns", host.fixed_costs);
  field("compiled_regions", host.compiled_regions);
}

void for_each_field(MaybeConst<Stage> auto& stage, auto&& field) {
  field("calls", stage.calls);
  field("host_ns", stage.host);
  field("by_step_ns", stage.by_step);
}

void for_each_field(MaybeConst<MemoryPoint> auto& point, auto&& field) {
  field("time_ns", point.time);
  field("allocated", point.allocated);
  field("reserved", point.reserved);
}

void for_each_field(MaybeConst<MemoryHolder> auto& holder, auto&& field) {
  field("operation", holder.operation);
  field("phase", holder.phase);
  field("place", holder.place);
  field("bytes", holder.bytes);
}

void for_each_field(MaybeConst<MemoryProfile> auto& memory, auto&& field) {
  field("device", memory.device);
  field("peak_allocated", memory.peak_allocated);
  field("peak_reserved", memory.peak_reserved);
  field("peak_time_ns", memory.peak_time);
  field("peak_operation", memory.peak_operation);
  field("holders", memory.holders);
  field("over_time", memory.over_time);
}

void for_each_field(MaybeConst<Capture> auto& capture, auto&& field) {
  field("start_ns", capture.start);
  field("length_ns", capture.length);
}

void for_each_field(MaybeConst<ProcessGroup> auto& group, auto&& field) {
  field("name", group.name);
  field("description", group.description);
  field("ranks", group.ranks);
  field("size", group.size);
}

void for_each_field(MaybeConst<CollectiveKind> auto& kind, auto&& field) {
  field("ledger", kind.ledger);
  field("line", kind.line);
  field("group", kind.group);
  field("bytes_in", kind.bytes_in);
  field("bytes_out", kind.bytes_out);
  field("algorithm", kind.algorithm);
  field("sends_to", kind.sends_to);
  field("receives_from", kind.receives_from);
  field("feeds_forward", kind.feeds_forward);
}

void for_each_field(MaybeConst<CollectiveCall> auto& call, auto&& field) {
  field("kind", call.kind);
  field("start_ns", call.start);
  field("end_ns", call.end);
  field("step", call.step);
  field("sequence", call.sequence);
  field("under_compute_ns", call.under_compute);
}

void for_each_field(MaybeConst<Exposure> auto& point, auto&& field) {
  field("time_ns", point.time);
  field("total_ns", point.total);
}

void for_each_field(MaybeConst<CollectiveTable> auto& table, auto&& field) {
  field("kinds", table.kinds);
  field("calls", table.calls);
  field("exposures", table.exposures);
}

void for_each_field(MaybeConst<GraphNode> auto& node, auto&& field) {
  field("time_ns", node.time);
  field("kind", node.kind);
  field("index", node.index);
  field("held_by", node.held_by);
}

void for_each_field(MaybeConst<GraphEdge> auto& edge, auto&& field) {
  field("from", edge.from);
  field("to", edge.to);
  field("length_ns", edge.length);
  field("without_host_ns", edge.without_host);
}

void for_each_field(MaybeConst<PathActivity> auto& activity, auto&& field) {
  field("kind", activity.kind);
  field("scope", activity.scope);
}

void for_each_field(MaybeConst<PathSegment> auto& stretch, auto&& field) {
  field("node", stretch.node);
  field("activity", stretch.activity);
  field("ns", stretch.time);
}

void for_each_field(MaybeConst<Graph> auto& graph, auto&& field) {
  field("nodes", graph.nodes);
  field("edges", graph.edges);
  field("activities", graph.activities);
  field("stretches", graph.segments);
}

void for_each_field(MaybeConst<StepEdge> auto& edge, auto&& field) {
  field("from", edge.from);
  field("to", edge.to);
  field("length_ns", edge.length);
  field("kind", edge.kind);
  field("line", edge.line);
  field("profiler_ns", edge.profiler);
  field("carried", edge.is_carried);
}

void for_each_field(MaybeConst<StepGraph> auto& graph, auto&& field) {
  field("nodes", graph.nodes);
  field("edges", graph.edges);
  field("lines", graph.lines);
}

void for_each_field(MaybeConst<SketchName> auto& name, auto&& field) {
  field("category", name.category);
  field("label", name.label);
  field("detail", name.detail);
}

void for_each_field(MaybeConst<SketchSlice> auto& slice, auto&& field) {
  field("start_ns", slice.start);
  field("end_ns", slice.end);
  field("name", slice.name);
  field("count", slice.count);
  field("busy_ns", slice.busy);
}

void for_each_field(MaybeConst<SketchLane> auto& lane, auto&& field) {
  field("ledger", lane.ledger);
  field("name", lane.name);
  field("slices", lane.slices);
}

void for_each_field(MaybeConst<Sketch> auto& sketch, auto&& field) {
  field("step", sketch.step);
  field("start_ns", sketch.start);
  field("names", sketch.names);
  field("lanes", sketch.lanes);
}

void for_each_field(MaybeConst<RankProfile> auto& rank, auto&& field) {
  field("rank", rank.rank);
  field("rank_source", rank.rank_source);
  field("source", rank.source);
  field("properties", rank.properties);
  field("step_source", rank.step_source);
  field("steps", rank.steps);
  field("doubtful", rank.doubtful);
  field("devices", rank.devices);
  field("ledgers", rank.ledgers);
  field("kinds", rank.kinds);
  field("groups", rank.groups);
  field("serves", rank.serves);
  field("without_requests_ns", rank.without_requests);
  field("graphs", rank.graphs);
  field("host", rank.host);
  field("has_signs", rank.has_signs);
  field("stages", rank.stages);
  field("launches", rank.launches);
  field("graph_launches", rank.graph_launches);
  field("memory", rank.memory);
  field("capture", rank.capture);
  field("collectives", rank.collectives);
  field("graph", rank.graph);
  field("step_graph", rank.step_graph);
  field("sketches", rank.sketches);
}

void for_each_field(MaybeConst<StepOptions> auto& options, auto&& field) {
  field("marker", options.marker);
  field("skip", options.skip);
}

void for_each_field(MaybeConst<Warning> auto& warning, auto&& field) {
  field("code", warning.code);
  field("message", warning.message);
}

void for_each_field(MaybeConst<Profile> auto& profile, auto&& field) {
  field("step_options", profile.step_options);
  field("warnings", profile.warnings);
  field("ranks", profile.ranks);
}

}  // namespace laptime
