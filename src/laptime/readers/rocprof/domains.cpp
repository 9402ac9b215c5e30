#include "laptime/readers/rocprof/domains.h"

#include <cmath>

namespace laptime::rocprof {

Domain domain_of(std::string_view name) {
  if (name.starts_with("HIP_RUNTIME_API")) return Domain::kRuntime;
  if (name.starts_with("MARKER_CORE")) return Domain::kMarker;
  if (name.starts_with("RCCL_API")) return Domain::kLibrary;
  return Domain::kOther;
}

void add_host_record(Recording& recording, Domain domain, ThreadId thread, Recording::Times times,
                     std::string_view name, std::optional<std::int64_t> correlation) {
  if (domain == Domain::kRuntime) {
    recording.add_call(thread, times, recording.intern(name), correlation);
  } else if (domain != Domain::kOther && !name.starts_with("roctx")) {
    // RCCL has one kernel for all collectives, so only its calls tell which ran.
    recording.add_range(thread, times, name);
  }
}

GridSize grid_in_blocks(const Dim3& grid, const Dim3& workgroup) {
  double blocks = 1;
  for (std::size_t i = 0; i < grid.size(); ++i) {
    if (grid[i] <= 0 || workgroup[i] <= 0) return GridSize::kUnknown;
    blocks *= std::ceil(static_cast<double>(grid[i]) / static_cast<double>(workgroup[i]));
  }
  return grid_size(blocks);
}

void add_copy(Recording& recording, StreamId stream, Recording::Times times, const Copy& copy,
              std::optional<std::int64_t> correlation) {
  if (copy.direction == Direction::kUnknown) return;  // within the host
  Work work{.bytes = copy.bytes, .kind = WorkKind::kCopy, .direction = copy.direction};
  if (copy.direction == Direction::kOnDevice && copy.source != copy.destination) {
    work.direction = Direction::kToPeer;
  }
  stream.device = copy.direction == Direction::kToDevice ? copy.destination : copy.source;
  recording.add_transfer(stream, times, work, correlation);
}

}  // namespace laptime::rocprof
