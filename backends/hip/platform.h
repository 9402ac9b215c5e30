// What the shared GPU source needs to know of HIP.
#pragma once

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <string>
#include <vector>

namespace laptime::bench {

/// A name of the runtime, without its vendor's prefix.
#define GPU(name) hip##name

constexpr const char* kBackend = "hip";
constexpr int kLanes = 64;
constexpr const char* kCollectives = "RCCL";
constexpr const char* kCollectivesFile = "librccl.so.1";
constexpr auto kNoMemory = hipErrorOutOfMemory;
/// The rate of the constant counter differs between chips, and not every runtime tells it.
constexpr bool kKnowsClock = false;

using Properties = hipDeviceProp_t;

inline std::string target_of(const Properties& properties) {
  const std::string name = properties.gcnArchName;  // "gfx90a:sramecc+:xnack-"
  return name.substr(0, name.find(':'));
}

inline std::string runtime_name() {
  return "HIP " + std::to_string(HIP_VERSION_MAJOR) + "." + std::to_string(HIP_VERSION_MINOR);
}

/// The runtime does not report the 256 MiB that an MI300 has behind its L2.
inline std::size_t last_cache_bytes(const Properties& properties) {
  return std::max(static_cast<std::size_t>(properties.l2CacheSize), std::size_t{256} << 20);
}

inline hipError_t clock_khz(int* rate, int index) {
  return hipDeviceGetAttribute(rate, hipDeviceAttributeClockRate, index);
}

/// Memory of the host that a running kernel sees change.
inline hipError_t allocate_mapped(void** memory, std::size_t bytes) {
  return hipHostMalloc(memory, bytes, hipHostMallocMapped | hipHostMallocCoherent);
}

inline hipError_t free_mapped(void* memory) {
  return hipHostFree(memory);
}

template <typename T>
__device__ T shuffle_xor(T value, int lanes) {
  return __shfl_xor(value, lanes);
}

__device__ inline float fast_exp2(float power) {
  return exp2f(power);
}

__device__ inline unsigned short round_to_bf16(float value) {
  const unsigned bits = __float_as_uint(value);
  return static_cast<unsigned short>(isnan(value) ? 0x7fff
                                                  : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

__device__ inline std::int64_t nanoseconds_now() {
  return 0;
}

}  // namespace laptime::bench
