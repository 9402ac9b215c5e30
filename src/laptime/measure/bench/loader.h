// Finds and loads the back ends, so that the core needs no GPU library and no MPI.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

struct DeviceChoice {
  std::string backend;  ///< If empty, the first of cuda, hip and cpu that has a device.
  DeviceRequest request;
};

/// Why back ends could not be used.
struct PassedOver {
  std::vector<std::string> reasons;
  std::optional<std::string> unsupported_gpu;  ///< The reason of one that did find a GPU.
};

/// "cpu", "cuda:1", "rocm" and their like.
void parse_device(const std::string& text, DeviceChoice& choice);

/// As in PyTorch, cuda stands for hip too. Throws Blocked. A GPU's back end that cannot be used is
/// noted in `passed_over`.
std::unique_ptr<Device> open_device(const DeviceChoice& choice, PassedOver& passed_over);

/// All of MPI's ranks. Throws Blocked.
std::shared_ptr<Group> join_mpi();
/// Throws Blocked if that would, without starting MPI.
void need_mpi();

}  // namespace laptime::bench
