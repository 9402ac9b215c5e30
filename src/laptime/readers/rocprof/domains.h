// Adds rocprofv3's host records and copies to a Recording, and sizes its grids. They mean the same
// in all its formats.
#pragma once

#include <array>

#include "laptime/readers/common/recording.h"

namespace laptime::rocprof {

constexpr const char* kProfiler = "rocprofv3";

/// The API that a host record belongs to.
enum class Domain : std::uint8_t { kOther, kRuntime, kMarker, kLibrary };

/// Returns the domain with a name such as "HIP_RUNTIME_API_EXT".
Domain domain_of(std::string_view name);

/// For a marker, `name` is its text.
void add_host_record(Recording& recording, Domain domain, ThreadId thread, Recording::Times times,
                     std::string_view name, std::optional<std::int64_t> correlation);

/// A size in x, y and z. A side that is not recorded is 0.
using Dim3 = std::array<std::int64_t, 3>;

/// rocprofv3 counts a grid in work-items. A block is a workgroup of them.
GridSize grid_in_blocks(const Dim3& grid, const Dim3& workgroup);

struct Copy {
  Direction direction = Direction::kUnknown;
  std::int64_t source = 0;
  std::int64_t destination = 0;
  std::int64_t bytes = -1;
};

/// A copy counts on the GPU that it leaves or, if it leaves the host, on the GPU that it reaches.
/// The device in `stream` is ignored.
void add_copy(Recording& recording, StreamId stream, Recording::Times times, const Copy& copy,
              std::optional<std::int64_t> correlation);

/// Combines a stream and a hardware queue into one number. Without HIP tracing every stream is 0,
/// and a graph's branches share one stream, so only their queues tell concurrent kernels apart.
inline std::int64_t lane_number(std::optional<std::int64_t> stream,
                                std::optional<std::int64_t> queue) {
  constexpr std::int64_t kQueues = 1000;        // far more than a process has
  constexpr std::int64_t kStreams = 1LL << 48;  // keeps the product from overflowing
  return stream.value_or(0) % kStreams * kQueues + queue.value_or(0) % kQueues;
}

}  // namespace laptime::rocprof
