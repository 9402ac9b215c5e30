// A wavefront's 16 x 16 x 16 product of bf16 on matrix cores, and the copies that feed it.
#pragma once

#include "backends/gpu/runtime.h"

namespace laptime::bench {

constexpr const char* kMatrixUnit = "matrix cores";
constexpr int kMaxStages = 2;  // a block has 64 KiB

using FourShorts = short __attribute__((ext_vector_type(4)));
using FourFloats = float __attribute__((ext_vector_type(4)));

/// Copies 16 bytes, or writes zeros.
__device__ inline void begin_copy(BFloat* shared, const BFloat* global, bool exists) {
  *reinterpret_cast<uint4*>(shared) =
      exists ? *reinterpret_cast<const uint4*>(global) : make_uint4(0, 0, 0, 0);
}

__device__ inline void end_stage() {}

template <int kStillOpen>
__device__ void await_stages() {}

/// 16 rows or columns of an operand, by 16 steps of K.
struct Fragment {
  template <bool kAlongDepth>
  __device__ void load(const BFloat* corner, int stride) {
    const int lane = static_cast<int>(threadIdx.x) % kLanes;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int deep = lane / 16 * 4 + i;
      at[i] = static_cast<short>(
          corner[kAlongDepth ? lane % 16 * stride + deep : deep * stride + lane % 16].bits);
    }
  }

  FourShorts at;
};

/// A lane's part of 16 x 16 sums.
struct Sums {
  static constexpr int kCount = 4;

  __device__ static int row(int i) { return static_cast<int>(threadIdx.x) % kLanes / 16 * 4 + i; }
  __device__ static int column(int /*i*/) { return static_cast<int>(threadIdx.x) % 16; }

  __device__ void add_product(const Fragment& a, const Fragment& b) {
#ifdef __HIP_DEVICE_COMPILE__
    at = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a.at, b.at, at, 0, 0, 0);
#endif
  }

  FourFloats at = {};
};

}  // namespace laptime::bench
