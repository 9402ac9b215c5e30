#include "laptime/readers/xla/builder.h"

#include <utility>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/extent.h"
#include "laptime/model/trace/properties.h"
#include "laptime/readers/common/finish.h"

namespace laptime::xla {
namespace {

struct DevicePlane {
  std::string_view kind;
  int index;
};

/// Parses a name such as "/device:GPU:3". It rejects "/device:TPU:0 SparseCore 1", whose time the
/// TPU's own ops cover.
std::optional<DevicePlane> device_plane(std::string_view name) {
  name = name.substr(std::min(name.find("/device:"), name.size()));
  name = name.substr(0, name.find(" (pid"));
  if (!consume(name, "/device:") || (!name.starts_with("GPU:") && !name.starts_with("TPU:"))) {
    return std::nullopt;
  }
  const auto index = parse_number<std::uint16_t>(name.substr(4));
  if (!index) return std::nullopt;
  return DevicePlane{name.substr(0, 3), *index};
}

bool is_device_property(std::string_view stat) {
  return stat == "core_count" || stat == "memory_size" || stat.starts_with("compute_cap_");
}

void set_device_property(std::string_view stat, std::int64_t value, DeviceProperties& properties) {
  if (stat == "core_count") properties.compute_units = as_compute_units(value);
  if (stat == "memory_size" && value > 0) properties.memory_bytes = value;
  if (!std::in_range<std::uint8_t>(value)) return;
  if (stat == "compute_cap_major") properties.compute_major = static_cast<int>(value);
  if (stat == "compute_cap_minor") properties.compute_minor = static_cast<int>(value);
}

}  // namespace

DeviceId Builder::device(std::string_view kind, int index) {
  const auto [found, is_new] = devices_.try_emplace({std::string(kind), index},
                                                    static_cast<DeviceId>(trace_.devices.size()));
  if (is_new) trace_.devices.push_back({index, kind == "CPU" ? "CPU" : ""});
  return found->second;
}

Track Builder::track(std::string_view plane, std::string_view line, std::int64_t id) {
  Track track;
  if (const auto on = device_plane(plane)) {
    if (on->kind == "GPU" && line.starts_with("Stream")) track.kind = Track::Kind::kGpuStream;
    if (on->kind == "TPU" && line == "XLA Ops") track.kind = Track::Kind::kTpuOps;
    if (on->kind == "TPU" && line == "XLA Modules") track.kind = Track::Kind::kTpuExecutions;
    track.device = device(on->kind, on->index);
  } else if (contains(plane, "/host:") && !contains(plane, "/host:metadata")) {
    track.kind = Track::Kind::kHost;
    plane = "host";  // host planes that were not merged share their threads
  }
  if (track.kind == Track::Kind::kUnused) return track;
  std::vector<Lane>& lanes = trace_.symbols->lanes;
  const auto [lane, is_new] = lanes_.try_emplace({std::string(plane), std::to_string(id)},
                                                 static_cast<LaneId>(lanes.size()));
  if (is_new) lanes.push_back({lane->first.first, lane->first.second});
  track.lane = lane->second;
  return track;
}

void Builder::add(const Track& track, const Event& event) {
  if (track.kind != Track::Kind::kHost && track.kind != Track::Kind::kUnused) {
    has_accelerator_ = true;
  }
  switch (track.kind) {
    case Track::Kind::kUnused: break;
    case Track::Kind::kGpuStream:
      has_gpu_ = true;
      gpu_.add(track.device, track.lane, event);
      break;
    case Track::Kind::kTpuOps: executions_.add_tpu_op(track.device, track.lane, event); break;
    case Track::Kind::kTpuExecutions: executions_.add_tpu_execution(track.device, event); break;
    case Track::Kind::kHost: add_host_event(track.lane, event); break;
  }
}

void Builder::add_host_event(LaneId thread, const Event& event) {
  if (event.has(Stat::kHloOp) && !event.has(Stat::kCorrelation) &&
      event.name == event.text(Stat::kHloOp)) {
    // Beside an accelerator, such an event is the launch of an op, or the host's own small program.
    if (has_accelerator_) return;
    const auto index = static_cast<std::uint16_t>(event.number(Stat::kOrdinal).value_or(0));
    executions_.add_cpu_op(device("CPU", index), event);
    return;
  }
  if (!has_gpu_) executions_.add_host_event(thread, event);
  if (!event.name.starts_with("end: ")) host_.add(thread, event);
}

void Builder::add_plane_stat(std::string_view plane, std::string_view name,
                             const StatValue& value) {
  const auto on = device_plane(plane);
  if (on && (name == "gpu_device_name" || name == "device_type_string")) {
    trace_.devices[index_of(device(on->kind, on->index))].name = value.text;
  } else if (on && on->kind == "GPU" && is_device_property(name)) {
    set_device_property(name, value.integer().value_or(-1),
                        trace_.devices[index_of(device(on->kind, on->index))].properties);
  } else if (name == "profile_start_time") {
    trace_.clock_base = checked_clock_base(value.integer());
  } else if (name == "dropped_traces") {
    dropped_ = std::max(dropped_, value.integer().value_or(0));
  } else if (name == "jax_version" || name == "jaxlib_version" || name == "cuda_runtime_version" ||
             name == "cuda_driver_version" || name == "tpu_version") {
    std::string version(value.text.substr(0, kMaxPropertyLength));
    if (value.is_number) version = std::to_string(value.number);
    trace_.properties[std::string(name)] = version;
  }
}

const char* Builder::framework() const {
  const char* framework = kXlaOnCpu;
  for (const auto& [device, id] : devices_) {
    if (device.first == "GPU") framework = kXlaOnGpu;
    if (device.first == "TPU") framework = kXlaOnTpu;
  }
  return framework;
}

std::vector<Trace> Builder::finish(Warnings warnings, bool cut_short) && {
  gpu_.finish(host_.finish(), warnings);
  executions_.finish(has_accelerator_);
  host_.infer_waits();
  if (const std::size_t missing = programs_.missing(); missing > 0) {
    warnings.push_back({"missing-programs", "the profile lacks the HLO of " +
                                                count_of(missing, "program") +
                                                " that ran, whose work has no shapes"});
  }
  if (dropped_ > 0) {
    warnings.push_back(
        {"dropped-events", "the profiler says that it dropped " + count_of(dropped_, "event")});
  }
  trace_.properties[kProfilerProperty] = "JAX";
  trace_.properties[kFrameworkProperty] = framework();
  // The times in older files count from the epoch already.
  if (extent(trace_).start > trace_.clock_base / 2) trace_.clock_base = {};
  trace_.cut_short = cut_short;
  std::vector<Trace> traces;
  traces.push_back(std::move(trace_));
  return finish_traces(std::move(traces), std::move(warnings), "JAX profiler");
}

}  // namespace laptime::xla
