// Hopper's own instructions: barriers in shared memory, bulk tensor copies, and products by four
// warps.
#pragma once

#include <cuda.h>

#include "backends/cuda/matrix_unit.h"

namespace laptime::bench {

/// An mbarrier. It opens when its count of threads has arrived, and so have all the bytes that they
/// announced.
struct Barrier {
  __device__ void prepare(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)),
                 "r"(arrivals)
                 : "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  __device__ void announce(int bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
        "r"(bytes)
        : "memory");
  }

  /// Waits until the barrier has opened for `round`, counted from 0. Round -1 is over from the
  /// start.
  __device__ void await(int round) {
    for (unsigned open = 0; open == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, "
          "0, p; }"
          : "=r"(open)
          : "r"(shared_address(this)), "r"(round & 1)
          : "memory");
    }
  }

  std::uint64_t state;
};

/// Starts a TMA copy into shared memory. What lies outside the tensor arrives as zeros.
__device__ inline void copy_box(unsigned shared, const CUtensorMap& map, int x, int y, int z,
                                Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, "
      "%3, %4}], [%5];" ::"r"(shared),
      "l"(&map), "r"(x), "r"(y), "r"(z), "r"(shared_address(&barrier))
      : "memory");
}

/// A panel is 64 swizzled lines of 128 bytes.
constexpr int kPanelBytes = 8192;

/// Returns wgmma's descriptor of an operand in shared memory that is made of such panels.
__device__ inline std::uint64_t describe_panels(unsigned shared) {
  return (shared & 0x3ffff) >> 4 | std::uint64_t{kPanelBytes >> 4} << 16 |
         std::uint64_t{1024 >> 4} << 32 | std::uint64_t{1} << 62;
}

/// A lane's part of 64 x 256 sums, which four warps hold.
struct WideSums {
  static constexpr int kCount = 128;

  __device__ static int row(int i) {
    return static_cast<int>(threadIdx.x) % 128 / kLanes * 16 + Sums::row(i % 4);
  }
  __device__ static int column(int i) { return i / 4 * 8 + Sums::column(i % 4); }

  __device__ static void begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  }
  __device__ static void end_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  }
  template <int kStillOpen>
  __device__ static void await_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kStillOpen) : "memory");
  }

  /// Keeps the compiler from moving a use of the sums across this point.
  __device__ void pin() {
#pragma unroll
    for (float& sum : at) asm volatile("" : "+f"(sum)::"memory");
  }

  /// Adds the product over 16 steps of K.
  template <bool kAlongDepthA, bool kAlongDepthB>
  __device__ void add_product(std::uint64_t a, std::uint64_t b) {
#define SUMS_4(i) "+f"(at[i]), "+f"(at[i + 1]), "+f"(at[i + 2]), "+f"(at[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
        "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
        "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
        "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, "
        "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, "
        "%87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, "
        "%103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, "
        "%117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
        "}, %128, %129, 1, 1, 1, %130, %131;"
        : SUMS_64(0), SUMS_64(64)
        : "l"(a), "l"(b), "n"(kAlongDepthA ? 0 : 1), "n"(kAlongDepthB ? 0 : 1));
#undef SUMS_4
#undef SUMS_16
#undef SUMS_64
  }

  float at[kCount] = {};
};

}  // namespace laptime::bench
