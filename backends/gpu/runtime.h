// What kernels for either vendor share. All work goes to the default stream, as PyTorch's does.
#pragma once

#include "laptime/measure/bench/backend/device.h"
#include "platform.h"

namespace laptime::bench {

inline void check(GPU(Error_t) status, const char* action) {
  if (status == GPU(Success)) return;
  static_cast<void>(GPU(GetLastError)());
  const std::string message = std::string(action) + ": " + GPU(GetErrorString)(status);
  if (status == kNoMemory) throw OutOfMemory(message);
  throw Error(message);
}

/// Returns the device's one T. It is never destroyed, since that might happen after the runtime has
/// ended.
template <typename T>
const T& once_per_device(const Device& device) {
  static const T* made[256] = {};
  const T*& own = made[device.info.index % 256];
  if (own == nullptr) own = new T();
  return *own;
}

/// Launches a kernel. Kernels loop over their work, so fewer blocks than were asked for will do.
template <typename... Parameters, typename... Arguments>
void start(void (*kernel)(Parameters...), std::int64_t blocks, int threads,
           Arguments&&... arguments) {
  if (blocks == 0) return;
  kernel<<<static_cast<unsigned>(std::min<std::int64_t>(blocks, 1 << 20)),
           static_cast<unsigned>(threads)>>>(arguments...);
  check(GPU(GetLastError)(), "cannot launch a kernel");
}

constexpr int kThreads = 256;
constexpr float kLog2E = 1.44269504F;

constexpr std::int64_t blocks_for(std::int64_t count, std::int64_t each = kThreads) {
  return (count + each - 1) / each;
}

__device__ inline std::int64_t first_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline std::int64_t index_stride() {
  return std::int64_t{gridDim.x} * blockDim.x;
}

struct BFloat {
  unsigned short bits;
};

__device__ inline float widen(float value) {
  return value;
}
__device__ inline float widen(__half value) {
  return __half2float(value);
}
__device__ inline float widen(BFloat value) {
  return __uint_as_float(unsigned{value.bits} << 16);
}

__device__ inline void store(float& place, float value) {
  place = value;
}
__device__ inline void store(__half& place, float value) {
  place = __float2half(value);
}
__device__ inline void store(BFloat& place, float value) {
  place.bits = round_to_bf16(value);
}

/// Calls `action` with the tensor's elements, as a pointer of their type.
template <typename Action>
void with_elements(const Tensor& tensor, Action&& action) {
  if (tensor.dtype == DType::kFp16) return action(tensor.as<__half>());
  if (tensor.dtype == DType::kBf16) return action(tensor.as<BFloat>());
  if (tensor.dtype != DType::kFp32) {
    throw Error("a kernel was given an array that is not of floats");
  }
  action(tensor.as<float>());
}

template <typename Pointer>
using Pointee = std::remove_pointer_t<Pointer>;

/// Every thread of the block must call it, and each gets the result.
template <typename T, typename Join>
__device__ T block_reduce(T value, Join join) {
  __shared__ T of_warps[1024 / kLanes];
#pragma unroll
  for (int lanes = kLanes / 2; lanes > 0; lanes /= 2) {
    value = join(value, shuffle_xor(value, lanes));
  }
  __syncthreads();  // an earlier call may still be reading
  if (threadIdx.x % kLanes == 0) of_warps[threadIdx.x / kLanes] = value;
  __syncthreads();
  value = of_warps[0];
  for (unsigned warp = 1; warp < blockDim.x / kLanes; ++warp) value = join(value, of_warps[warp]);
  return value;
}

template <typename T>
__device__ T block_sum(T value) {
  return block_reduce(value, [](T a, T b) { return a + b; });
}

template <typename T>
__device__ T block_max(T value) {
  return block_reduce(value, [](T a, T b) { return a > b ? a : b; });
}

}  // namespace laptime::bench
