// Finds and opens the back ends. They are shared libraries, so that the core needs no GPU library
// and no MPI.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

struct DeviceChoice {
  std::string backend;  ///< If empty, the first of cuda, hip and cpu that has a device.
  DeviceRequest request;
};

/// Why back ends could not be used.
struct SkippedBackends {
  std::vector<std::string> reasons;
  std::optional<std::string> unsupported_gpu;  ///< The reason of a back end that did find a GPU.
};

/// Parses "cpu", "cuda:1", "rocm" and their like.
void parse_device(const std::string& text, DeviceChoice& choice);

/// As in PyTorch, cuda stands for hip too. A back end that cannot be used is noted in `skipped`.
/// Throws Blocked if none can be used.
std::unique_ptr<Device> open_device(const DeviceChoice& choice, SkippedBackends& skipped);

/// Returns the communicator of all MPI's ranks. Throws Blocked without the MPI back end.
std::shared_ptr<Communicator> join_mpi();
/// Throws Blocked if `join_mpi` would, without starting MPI.
void require_mpi();

}  // namespace laptime::bench
