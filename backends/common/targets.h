// Whether a GPU back end was built for a GPU, and what to tell the user if not. It calls no
// runtime.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

/// `built` is a list of targets, separated by spaces. HIP's may have features: "gfx90a:xnack-".
inline bool is_built_for(const std::string& built, const std::string& target) {
  std::istringstream words(built);
  for (std::string word; words >> word;) {
    if (word.substr(0, word.find(':')) == target) return true;
  }
  return false;
}

/// Spells a compute capability as LAPTIME_CUDA_TARGETS does. Hopper's own instructions need the
/// "a".
inline std::string cuda_target(int major, int minor) {
  const std::string number = std::to_string(10 * major + minor);
  return number == "90" ? "90a" : number;
}

inline std::string why_cuda_lacks(const std::string& name, int major, int minor,
                                  const std::string& built) {
  constexpr int kAmpere = 8;  // the first with cp.async and bf16 products
  const std::string lack = name + " has compute capability " + std::to_string(major) + "." +
                           std::to_string(minor) + ", and the cuda back end was built for " + built;
  if (major < kAmpere) return lack + "; its kernels need 8.0 or later, so no build can use it";
  return lack + "; build laptime with -DLAPTIME_CUDA_TARGETS=" + cuda_target(major, minor) +
         " and an nvcc that knows it";
}

inline std::string why_hip_lacks(const std::string& target, const std::string& built) {
  const std::string lack =
      "the GPU is a " + target + ", and the hip back end was built for " + built;
  // Radeons have wavefronts of 32 lanes, and gfx908 and earlier lack the bf16 product that we use.
  const bool is_old = target.starts_with("gfx90") && target != "gfx90a";
  if (is_old || !target.starts_with("gfx9")) {
    return lack + "; its kernels need the matrix cores of an MI200, MI300 or MI350 (gfx90a, " +
           "gfx942, gfx950), so no build can use it";
  }
  return lack + "; build laptime with -DLAPTIME_HIP_TARGETS=" + target +
         " and a hipcc that knows it (gfx942 needs ROCm 6, and gfx950 ROCm 7)";
}

/// Returns the architectures of the GPUs in the kernel driver's topology, which is the folder
/// `nodes`.
inline std::vector<std::string> amd_targets(const std::filesystem::path& nodes) {
  std::vector<std::string> targets;
  std::error_code absent;
  for (const auto& node : std::filesystem::directory_iterator(nodes, absent)) {
    std::ifstream properties(node.path() / "properties");
    std::string key;
    for (std::uint64_t value = 0; properties >> key >> value;) {
      if (key != "gfx_target_version" || value == 0) continue;  // a CPU has 0
      std::ostringstream target;                                // 90010 is gfx90a
      target << "gfx" << value / 10'000 << std::hex << value / 100 % 100 << value % 100;
      targets.push_back(target.str());
    }
  }
  std::ranges::sort(targets);
  return targets;
}

}  // namespace laptime::bench
