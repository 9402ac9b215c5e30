// Makes a Trace from XLA's planes, lines and events. A plane is a host or a device, and a line is
// one of its threads or streams. Both of JAX's file formats feed their events to this builder.
#pragma once

#include "laptime/readers/xla/executions.h"
#include "laptime/readers/xla/gpu.h"
#include "laptime/readers/xla/host.h"

namespace laptime::xla {

/// Where the events of one line go.
struct Track {
  enum class Kind : std::uint8_t { kUnused, kHost, kGpuStream, kTpuOps, kTpuExecutions };

  Kind kind = Kind::kUnused;
  LaneId lane{};
  DeviceId device{};
};

class Builder {
 public:
  /// Without `read_module`, an op is known only by its event's stats.
  explicit Builder(ModuleReader read_module = {})
      : programs_(std::move(read_module), *trace_.symbols) {}

  /// Returns where a line's events go. A line that repeats the time of other lines, such as a
  /// device's name scopes or steps, is unused.
  Track track(std::string_view plane, std::string_view line, std::int64_t id);
  void add(const Track& track, const Event& event);
  void add_plane_stat(std::string_view plane, std::string_view name, const StatValue& value);
  void set_host_name(std::string_view name) { trace_.properties["host_name"] = name; }

  /// Throws if nothing was of use.
  std::vector<Trace> finish(Warnings warnings, bool cut_short) &&;

 private:
  DeviceId device(std::string_view kind, int index);
  void add_host_event(LaneId thread, const Event& event);
  [[nodiscard]] const char* framework() const;

  Trace trace_;
  Programs programs_;
  GpuWork gpu_{trace_, programs_};
  Executions executions_{trace_, programs_};
  HostEvents host_{trace_};
  std::map<std::pair<std::string, int>, DeviceId> devices_;
  std::map<std::pair<std::string, std::string>, LaneId> lanes_;
  bool has_accelerator_ = false;
  bool has_gpu_ = false;  // its kernels have launches of their own, so executions are not needed
  std::int64_t dropped_ = 0;
};

}  // namespace laptime::xla
