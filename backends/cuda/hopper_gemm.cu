// The ordered product for many rows on Hopper. Its sums are the shared kernel's, bit for bit. One
// warp of each block fetches, two groups of four warps multiply, and the blocks are persistent:
// each computes tile after tile.
#include "backends/common/library.h"
#include "backends/cuda/hopper.h"
#include "backends/gpu/ordered_gemm.h"

namespace laptime::bench {
namespace {

// A tile's rows, columns and depth, and the stages of the ring that feeds it.
constexpr int kTileRows = 128;
constexpr int kTileColumns = 256;
constexpr int kTileDepth = 64;
constexpr int kRingStages = 4;
constexpr int kStageBytes = (kTileRows + kTileColumns) / 64 * kPanelBytes;
constexpr int kRingBytes = kRingStages * kStageBytes + 1024;  // with room to align it
constexpr int kConsumerThreads = 256;

struct HopperJob {
  CUtensorMap a;
  CUtensorMap b;
  GemmJob gemm;
  int tiles;  ///< In one slice.
  int steps;  ///< Of K, in one slice.
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
template <int kExtent, bool kAlongDepth>
__device__ void fetch_panels(unsigned shared, const CUtensorMap& map, int first, int step,
                             int slice, Barrier& barrier) {
  if constexpr (kAlongDepth) {
    copy_box(shared, map, step * kTileDepth, slice, first, barrier);
  } else {
    for (int panel = 0; panel < kExtent / 64; ++panel) {
      copy_box(shared + panel * kPanelBytes, map, first + 64 * panel, step * kTileDepth, slice,
               barrier);
    }
  }
}

__device__ void write_wide(const GemmJob& job, const WideSums& sums, int slice, Corner corner) {
  const GemmShape& shape = job.shape;
#pragma unroll
  for (int i = 0; i < WideSums::kCount; i += 2) {
    const int row = corner.row + WideSums::row(i);
    const int column = corner.column + WideSums::column(i);
    if (row >= shape.m || column >= shape.n) continue;
    float2* place = static_cast<float2*>(job.c) +
                    ((slice * std::int64_t{shape.m} + row) * shape.n + column) / 2;
    const float2 pair{sums.at[i], sums.at[i + 1]};
    if (shape.beta == 0) {
      *place = pair;
    } else {
      atomicAdd(place, pair);  // No other thread adds here, but an atomic need not wait for a load.
    }
  }
}

/// Neighbouring lanes swap pairs, so that each row is written in whole sectors.
__device__ void write_narrow(const GemmJob& job, const WideSums& sums, Corner corner) {
  const bool is_odd = threadIdx.x % 2 != 0;
  const auto packed = [&](int i) {
    return round_to_bf16(sums.at[i]) | unsigned{round_to_bf16(sums.at[i + 1])} << 16;
  };
#pragma unroll
  for (int n = 0; n < WideSums::kCount / 4; ++n) {
    const int i = n / 2 * 8 + n % 2 * 2;
    const unsigned left = packed(i);
    const unsigned right = packed(i + 4);
    const unsigned given = shuffle_xor(is_odd ? left : right, 1);
    const std::int64_t row = corner.row + WideSums::row(i);
    const int column = corner.column + WideSums::column(i) + (is_odd ? 6 : 0);
    if (row >= job.shape.m || column >= job.shape.n) continue;
    static_cast<uint2*>(job.c)[(row * job.shape.n + column) / 4] =
        is_odd ? uint2{given, right} : uint2{left, given};
  }
}
#endif

template <bool kAlongDepthA, bool kAlongDepthB>
__global__ void __launch_bounds__(kConsumerThreads + kLanes, 1)
    multiply_on_hopper(const __grid_constant__ HopperJob job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ uint4 ring_memory[];
  __shared__ Barrier filled[kRingStages];
  __shared__ Barrier emptied[kRingStages];
  if (threadIdx.x < kRingStages) {
    filled[threadIdx.x].prepare(1);
    emptied[threadIdx.x].prepare(kConsumerThreads);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x > kConsumerThreads) return;
  const auto stage = [ring = (shared_address(ring_memory) + 1023) & ~1023U](int turn) {
    return ring + turn % kRingStages * kStageBytes;
  };
  const int half = static_cast<int>(threadIdx.x) / 128;
  int turn = 0;
  for (int tile = blockIdx.x; tile < job.tiles * job.gemm.shape.slices; tile += gridDim.x) {
    const int slice = tile / job.tiles;
    const Corner corner = corner_of_tile(tile % job.tiles, job.gemm.shape, kTileRows, kTileColumns);
    if (threadIdx.x == kConsumerThreads) {
      for (int step = 0; step < job.steps; ++step, ++turn) {
        emptied[turn % kRingStages].await(turn / kRingStages - 1);
        Barrier& barrier = filled[turn % kRingStages];
        barrier.announce(kStageBytes);
        fetch_panels<kTileRows, kAlongDepthA>(stage(turn), job.a, corner.row, step, slice, barrier);
        fetch_panels<kTileColumns, kAlongDepthB>(stage(turn) + 2 * kPanelBytes, job.b,
                                                 corner.column, step, slice, barrier);
      }
      continue;
    }
    WideSums sums;
    sums.pin();
    for (int step = 0; step < job.steps; ++step, ++turn) {
      filled[turn % kRingStages].await(turn / kRingStages);
      WideSums::begin_products();
#pragma unroll
      for (int deep = 0; deep < kTileDepth; deep += 16) {
        sums.add_product<kAlongDepthA, kAlongDepthB>(
            describe_panels(stage(turn) + half * kPanelBytes + deep * (kAlongDepthA ? 2 : 128)),
            describe_panels(stage(turn) + 2 * kPanelBytes + deep * (kAlongDepthB ? 2 : 128)));
      }
      WideSums::end_products();
      WideSums::await_products<1>();
      if (step > 0) emptied[(turn - 1) % kRingStages].arrive();
    }
    WideSums::await_products<0>();
    sums.pin();
    emptied[(turn - 1) % kRingStages].arrive();
    const Corner own{corner.row + 64 * half, corner.column};
    job.gemm.is_wide ? write_wide(job.gemm, sums, slice, own) : write_narrow(job.gemm, sums, own);
  }
#endif
}

/// A slice is a dimension of its own, so that a step beyond its end reads zeros.
CUtensorMap map_operand(const BFloat* data, const GemmShape& shape, cuuint64_t extent,
                        cuuint64_t stride, bool along_depth, cuuint32_t tile) {
  static const auto encode = Library("NVIDIA's driver", {"libcuda.so.1"})
                                 .get<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  const auto slices = static_cast<cuuint64_t>(shape.slices);
  const cuuint64_t length = shape.k / slices;
  const auto sizes =
      along_depth ? std::array{length, slices, extent} : std::array{extent, length, slices};
  const auto strides = along_depth ? std::array{2 * length, 2 * stride}
                                   : std::array{2 * stride, 2 * stride * length};
  const std::array<cuuint32_t, 3> box{64, along_depth ? 1U : kTileDepth, along_depth ? tile : 1};
  const std::array<cuuint32_t, 3> ones{1, 1, 1};
  CUtensorMap map{};
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 3, const_cast<BFloat*>(data), sizes.data(),
             strides.data(), box.data(), ones.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    throw Error("cannot describe a tensor to the GPU: status " + std::to_string(status));
  }
  return map;
}

}  // namespace

Launch vendor_ordered_launch(const Device& device, const GemmJob& gemm) {
  const GemmShape& shape = gemm.shape;
  auto kernel =
      shape.transpose_b ? multiply_on_hopper<true, true> : multiply_on_hopper<true, false>;
  if (shape.transpose_a) kernel = multiply_on_hopper<false, false>;
  cudaFuncAttributes built{};
  check(cudaFuncGetAttributes(&built, kernel), "cannot load a kernel");
  // A kernel that was built for another target is empty, and so has no barriers.
  if (built.sharedSizeBytes == 0 || shape.k < 2 * kTileDepth) return nullptr;
  int processors = 0;
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device.info.index),
        "cannot describe the GPU");
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kRingBytes),
        "cannot reserve shared memory");
  const HopperJob job{
      map_operand(gemm.a, shape, shape.m, shape.stride_a, !shape.transpose_a, kTileRows),
      map_operand(gemm.b, shape, shape.n, shape.stride_b, shape.transpose_b, kTileColumns), gemm,
      static_cast<int>(blocks_for(shape.m, kTileRows) * blocks_for(shape.n, kTileColumns)),
      static_cast<int>(blocks_for(shape.k / shape.slices, kTileDepth))};
  return [kernel, job, blocks = std::min(processors, job.tiles * shape.slices)] {
    kernel<<<blocks, kConsumerThreads + kLanes, kRingBytes>>>(job);
    check(cudaGetLastError(), "cannot launch a kernel");
  };
}

}  // namespace laptime::bench
