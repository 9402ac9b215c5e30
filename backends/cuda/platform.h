// What the shared GPU source needs to know of CUDA.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <string>
#include <vector>

namespace laptime::bench {

/// A name of the runtime, without its vendor's prefix.
#define GPU(name) cuda##name

constexpr const char* kBackend = "cuda";
constexpr int kLanes = 32;
constexpr const char* kCollectives = "NCCL";
constexpr const char* kCollectivesFile = "libnccl.so.2";
constexpr auto kNoMemory = cudaErrorMemoryAllocation;
constexpr bool kKnowsClock = true;

using Properties = cudaDeviceProp;

inline std::string target_of(const Properties& properties) {
  return std::to_string(properties.major) + "." + std::to_string(properties.minor);
}

inline std::string runtime_name() {
  return "CUDA " + std::to_string(CUDART_VERSION / 1000) + "." +
         std::to_string(CUDART_VERSION % 1000 / 10);
}

inline std::size_t last_cache_bytes(const Properties& properties) {
  return static_cast<std::size_t>(properties.l2CacheSize);
}

inline cudaError_t clock_khz(int* rate, int index) {
  return cudaDeviceGetAttribute(rate, cudaDevAttrClockRate, index);
}

/// Memory of the host that a running kernel sees change.
inline cudaError_t allocate_mapped(void** memory, std::size_t bytes) {
  return cudaHostAlloc(memory, bytes, cudaHostAllocMapped);
}

inline cudaError_t free_mapped(void* memory) {
  return cudaFreeHost(memory);
}

template <typename T>
__device__ T shuffle_xor(T value, int lanes) {
  return __shfl_xor_sync(0xffffffff, value, lanes);
}

__device__ inline float fast_exp2(float power) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(power));
  return result;
}

__device__ inline unsigned short round_to_bf16(float value) {
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
}

__device__ inline std::int64_t nanoseconds_now() {
  std::int64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace laptime::bench
