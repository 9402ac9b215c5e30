// Works out the peaks of a part of a GPU: a MIG slice, or one of AMD's partitions.
#pragma once

#include "laptime/analysis/roofline/devices.h"

namespace laptime {

/// What CUDA's name for a slice says, as in "NVIDIA H200 MIG 1c.3g.71gb".
struct MigSlice {
  std::string gpu;         ///< "NVIDIA H200"
  std::string profile;     ///< "1c.3g.71gb"
  int compute_slices = 0;  ///< 1: those of the compute instance, or else of the GPU instance.
  int memory_gb = 0;       ///< 71
};

std::optional<MigSlice> mig_slice_in(const std::string& device_name);

/// Compute goes by the SMs that the trace counts, or else by the profile's nominal share.
/// Bandwidth goes by the share of memory. Returns nothing if `whole` can have no such slice.
std::optional<DeviceSpec> share_of_slice(const DeviceSpec& whole, const MigSlice& slice,
                                         std::optional<int> compute_units);

/// Returns `whole` itself, unless the program saw fewer compute units than it has. A partition of
/// whole dies has the same share of bandwidth; of any other part, the bandwidth is unknown.
DeviceSpec share_of_units(const DeviceSpec& whole, std::optional<int> compute_units);

}  // namespace laptime
