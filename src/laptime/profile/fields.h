// The stored name of every field of a Profile. Writing and reading both follow this one list.
#pragma once

#include <concepts>

#include "laptime/profile/profile.h"

namespace laptime {

/// `Type`, const or not.
template <typename T, typename Type>
concept Either = std::same_as<std::remove_const_t<T>, Type>;

void for_each_tally_field(auto& tally, auto&& field) {
  field("ns", tally.time);
  field("busy_ns", tally.busy);
  field("calls", tally.calls);
}

void for_each_field(Either<Part> auto& part, auto&& field) {
  field("name", part.name);
  for_each_tally_field(part, field);
}

void for_each_field(Either<Line> auto& line, auto&& field) {
  field("category", line.key.category);
  field("phase", line.key.phase);
  field("scope", line.key.scope);
  field("operation", line.key.operation);
  field("shapes", line.key.shapes);
  field("dtype", line.key.dtype);
  field("variant", line.key.variant);
  for_each_tally_field(line, field);
  field("flops", line.cost.flops);
  field("bytes", line.cost.bytes);
  for_each_part_list([&](auto list, const char* name) { field(name, line.*list); });
}

void for_each_field(Either<Ledger> auto& ledger, auto&& field) {
  field("step_ns", ledger.step);
  field("lines", ledger.lines);
}

void for_each_field(Either<Timeline> auto& timeline, auto&& field) {
  field("span_ns", timeline.span);
  field("compute_ns", timeline.compute);
  field("exposed_comm_ns", timeline.exposed_comm);
  field("exposed_copy_ns", timeline.exposed_copy);
  field("idle_ns", timeline.idle);
}

void for_each_field(Either<DeviceProfile> auto& device, auto&& field) {
  field("index", device.index);
  field("name", device.name);
  field("timeline", device.timeline);
}

void for_each_field(Either<Step> auto& step, auto&& field) {
  field("duration_ns", step.duration);
  field("use", step.use);
  field("compiling_ns", step.compiling);
}

void for_each_field(Either<Stage> auto& stage, auto&& field) {
  field("calls", stage.calls);
  field("host_ns", stage.host);
  field("by_step_ns", stage.by_step);
}

void for_each_field(Either<MemoryPoint> auto& point, auto&& field) {
  field("time_ns", point.time);
  field("allocated", point.allocated);
  field("reserved", point.reserved);
}

void for_each_field(Either<MemoryHolder> auto& holder, auto&& field) {
  field("operation", holder.operation);
  field("phase", holder.phase);
  field("place", holder.place);
  field("bytes", holder.bytes);
}

void for_each_field(Either<MemoryProfile> auto& memory, auto&& field) {
  field("device", memory.device);
  field("peak_allocated", memory.peak_allocated);
  field("peak_reserved", memory.peak_reserved);
  field("peak_time_ns", memory.peak_time);
  field("peak_operation", memory.peak_operation);
  field("holders", memory.holders);
  field("over_time", memory.over_time);
}

void for_each_field(Either<RankProfile> auto& rank, auto&& field) {
  field("rank", rank.rank);
  field("source", rank.source);
  field("properties", rank.properties);
  field("step_source", rank.step_source);
  field("steps", rank.steps);
  field("doubtful", rank.doubtful);
  field("devices", rank.devices);
  field("ledgers", rank.ledgers);
  field("stages", rank.stages);
  field("launches", rank.launches);
  field("graph_launches", rank.graph_launches);
  field("memory", rank.memory);
}

void for_each_field(Either<StepOptions> auto& options, auto&& field) {
  field("marker", options.marker);
  field("skip", options.skip);
}

void for_each_field(Either<Warning> auto& warning, auto&& field) {
  field("code", warning.code);
  field("message", warning.message);
}

void for_each_field(Either<Profile> auto& profile, auto&& field) {
  field("step_options", profile.step_options);
  field("warnings", profile.warnings);
  field("ranks", profile.ranks);
}

}  // namespace laptime
