// A warp's 16 x 16 x 16 product of bf16 on tensor cores, and the copies that feed it.
#pragma once

#include "backends/gpu/runtime.h"

namespace laptime::bench {

constexpr const char* kMatrixUnit = "tensor cores";
constexpr int kMaxStages = 4;

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Begins to copy 16 bytes, or to write zeros.
__device__ inline void begin_copy(BFloat* shared, const BFloat* global, bool exists) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)),
               "l"(global), "r"(exists ? 16 : 0)
               : "memory");
}

__device__ inline void end_stage() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int kStillOpen>
__device__ void await_stages() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kStillOpen) : "memory");
}

/// 16 rows or columns of an operand, by 16 steps of K.
struct Fragment {
  template <bool kAlongDepth>
  __device__ void load(const BFloat* corner, int stride) {
    const int lane = static_cast<int>(threadIdx.x) % kLanes;
    const int across = lane / 8 % 2 * 8;
    const int deep = lane / 16 * 8;
    if constexpr (kAlongDepth) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(at[0]), "=r"(at[1]), "=r"(at[2]), "=r"(at[3])
                   : "r"(shared_address(corner + (lane % 8 + across) * stride + deep))
                   : "memory");
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(at[0]), "=r"(at[1]), "=r"(at[2]), "=r"(at[3])
                   : "r"(shared_address(corner + (lane % 8 + deep) * stride + across))
                   : "memory");
    }
  }

  unsigned at[4];
};

/// A lane's part of 16 x 16 sums.
struct Sums {
  static constexpr int kCount = 8;

  __device__ static int row(int i) {
    return static_cast<int>(threadIdx.x) % kLanes / 4 + i / 2 % 2 * 8;
  }
  __device__ static int column(int i) {
    return static_cast<int>(threadIdx.x) % 4 * 2 + i % 2 + i / 4 * 8;
  }

  __device__ void add_product(const Fragment& a, const Fragment& b) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
          "{%8, %9}, {%0, %1, %2, %3};"
          : "+f"(at[4 * half]), "+f"(at[4 * half + 1]), "+f"(at[4 * half + 2]),
            "+f"(at[4 * half + 3])
          : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[half]),
            "r"(b.at[half + 2]));
    }
  }

  float at[kCount] = {};
};

}  // namespace laptime::bench
