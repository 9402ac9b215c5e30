// A bf16 product on the matrix units, in which each element is one fp32 sum over its slice of K, 16
// steps at a time in ascending order. So its bits depend on no tiling, and on nothing else in the
// batch.
#include "backends/gpu/ordered_gemm.h"
#include "backends/gpu/row.h"
#include "matrix_unit.h"

namespace laptime::bench {
namespace {

constexpr int kWarps = 4;
constexpr int kGemmThreads = kWarps * kLanes;
constexpr int kPadding = 8;  // so that the rows of a fragment lie in different banks

/// The tile that a block computes. `kWarpsDown` of its warps lie above one another.
template <int kRows_, int kColumns_, int kDepth_, int kWarpsDown, int kStages_>
struct Tiling {
  static constexpr int kRows = kRows_;
  static constexpr int kColumns = kColumns_;
  static constexpr int kDepth = kDepth_;
  static constexpr int kStages = kStages_ < kMaxStages ? kStages_ : kMaxStages;
  static constexpr int kWarpsAcross = kWarps / kWarpsDown;
  static constexpr int kWarpRows = kRows / kWarpsDown;
  static constexpr int kWarpColumns = kColumns / kWarpsAcross;
};

/// The tiling for a few tokens, whose product only streams the weights.
using Narrow = Tiling<32, 64, 128, 1, 3>;
using Square = Tiling<128, 128, 32, 2, 4>;

/// One stage of an operand, laid out in shared memory as it is in global.
template <int kExtent, int kDepth, bool kAlongDepth>
struct Tile {
  static constexpr int kLines = kAlongDepth ? kExtent : kDepth;
  static constexpr int kLength = kAlongDepth ? kDepth : kExtent;
  static constexpr int kStride = kLength + kPadding;
  static constexpr int kSize = kLines * kStride;

  /// What lies beyond `extent` or `depth` is zero.
  __device__ static void fetch(BFloat* shared, const BFloat* corner, std::int64_t stride,
                               int extent, int depth) {
    constexpr int kLinesAtOnce = kGemmThreads / (kLength / 8);
    const int place = static_cast<int>(threadIdx.x) % (kLength / 8) * 8;
#pragma unroll
    for (int first = 0; first < kLines; first += kLinesAtOnce) {
      const int line = first + static_cast<int>(threadIdx.x) / (kLength / 8);
      const bool exists =
          line < (kAlongDepth ? extent : depth) && place < (kAlongDepth ? depth : extent);
      begin_copy(shared + line * kStride + place, exists ? corner + line * stride + place : corner,
                 exists);
    }
  }

  __device__ static std::int64_t offset(std::int64_t across, std::int64_t deep,
                                        std::int64_t stride) {
    return kAlongDepth ? across * stride + deep : deep * stride + across;
  }

  template <int kCount>
  __device__ static void load(Fragment (&fragments)[kCount], const BFloat* shared, int across,
                              int deep) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      fragments[i].template load<kAlongDepth>(shared + offset(across + 16 * i, deep, kStride),
                                              kStride);
    }
  }
};

__device__ inline void write_eight(const GemmJob& job, std::int64_t place, const float* sums) {
  Vector<float> halves[2] = {reinterpret_cast<const Vector<float>*>(sums)[0],
                             reinterpret_cast<const Vector<float>*>(sums)[1]};
  if (!job.is_wide) {
    Vector<BFloat> narrow;
#pragma unroll
    for (int i = 0; i < 8; ++i) store(narrow.at[i], halves[i / 4].at[i % 4]);
    static_cast<Vector<BFloat>*>(job.c)[place / 8] = narrow;
    return;
  }
  Vector<float>* wide = static_cast<Vector<float>*>(job.c) + place / 4;
  if (job.shape.beta != 0) {
    const Vector<float> before[2] = {wide[0], wide[1]};
#pragma unroll
    for (int i = 0; i < 8; ++i) halves[i / 4].at[i % 4] += before[i / 4].at[i % 4];
  }
  wide[0] = halves[0];
  wide[1] = halves[1];
}

/// Writes through shared memory, 16 rows at a time, so that each lane writes whole vectors.
template <int kDown, int kAcross>
__device__ void write_sums(const GemmJob& job, const Sums (&sums)[kDown][kAcross], float* shared,
                           int first_row, int first_column) {
  constexpr int kStride = 16 * kAcross + kPadding;
  float* own = shared + threadIdx.x / kLanes * 16 * kStride;
#pragma unroll
  for (int down = 0; down < kDown; ++down) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kAcross * Sums::kCount; ++i) {
      const int across = i / Sums::kCount;
      const int element = i % Sums::kCount;
      own[Sums::row(element) * kStride + 16 * across + Sums::column(element)] =
          sums[down][across].at[element];
    }
    __syncthreads();
    for (int i = static_cast<int>(threadIdx.x) % kLanes; i < 32 * kAcross; i += kLanes) {
      const int line = i / (2 * kAcross);
      const int place = i % (2 * kAcross) * 8;
      const std::int64_t row = first_row + 16 * down + line;
      if (row >= job.shape.m || first_column + place >= job.shape.n) continue;
      write_eight(
          job, (blockIdx.y * std::int64_t{job.shape.m} + row) * job.shape.n + first_column + place,
          own + line * kStride + place);
    }
  }
}

/// Each block computes one tile, and each row of the grid one slice.
template <typename T, bool kAlongDepthA, bool kAlongDepthB>
__global__ void __launch_bounds__(kGemmThreads) multiply_in_order(GemmJob job) {
  using A = Tile<T::kRows, T::kDepth, kAlongDepthA>;
  using B = Tile<T::kColumns, T::kDepth, kAlongDepthB>;
  extern __shared__ uint4 gemm_memory[];
  const GemmShape& shape = job.shape;
  const Corner corner = corner_of_tile(static_cast<int>(blockIdx.x), shape, T::kRows, T::kColumns);
  const int warp_row = static_cast<int>(threadIdx.x) / kLanes / T::kWarpsAcross * T::kWarpRows;
  const int warp_column =
      static_cast<int>(threadIdx.x) / kLanes % T::kWarpsAcross * T::kWarpColumns;
  const int length = shape.k / shape.slices;
  const int steps = (length + T::kDepth - 1) / T::kDepth;

  const auto stage = [&](int step) {
    return reinterpret_cast<BFloat*>(gemm_memory) + step % T::kStages * (A::kSize + B::kSize);
  };
  const auto fetch = [&](int step) {
    if (step < steps) {
      const int deep = static_cast<int>(blockIdx.y) * length + step * T::kDepth;
      const int depth = length - step * T::kDepth;
      A::fetch(stage(step), job.a + A::offset(corner.row, deep, shape.stride_a), shape.stride_a,
               shape.m - corner.row, depth);
      B::fetch(stage(step) + A::kSize, job.b + B::offset(corner.column, deep, shape.stride_b),
               shape.stride_b, shape.n - corner.column, depth);
    }
    end_stage();
  };

  Sums sums[T::kWarpRows / 16][T::kWarpColumns / 16];
  for (int step = 0; step < T::kStages - 1; ++step) fetch(step);
  for (int step = 0; step < steps; ++step) {
    await_stages<T::kStages - 2>();
    __syncthreads();
    fetch(step + T::kStages - 1);
#pragma unroll
    for (int deep = 0; deep < T::kDepth; deep += 16) {
      Fragment a[T::kWarpRows / 16];
      Fragment b[T::kWarpColumns / 16];
      A::load(a, stage(step), warp_row, deep);
      B::load(b, stage(step) + A::kSize, warp_column, deep);
#pragma unroll
      for (int i = 0; i < T::kWarpRows / 16; ++i) {
#pragma unroll
        for (int j = 0; j < T::kWarpColumns / 16; ++j) sums[i][j].add_product(a[i], b[j]);
      }
    }
  }
  write_sums(job, sums, reinterpret_cast<float*>(gemm_memory), corner.row + warp_row,
             corner.column + warp_column);
}

template <typename T, bool kAlongDepthA, bool kAlongDepthB>
Launch ordered_launch(const GemmJob& job) {
  constexpr int kBytes = T::kStages *
                         (Tile<T::kRows, T::kDepth, kAlongDepthA>::kSize +
                          Tile<T::kColumns, T::kDepth, kAlongDepthB>::kSize) *
                         sizeof(BFloat);
  const auto kernel = multiply_in_order<T, kAlongDepthA, kAlongDepthB>;
  check(GPU(FuncSetAttribute)(reinterpret_cast<const void*>(kernel),
                              GPU(FuncAttributeMaxDynamicSharedMemorySize), kBytes),
        "cannot reserve shared memory");

  const dim3 grid(static_cast<unsigned>(blocks_for(job.shape.m, T::kRows) *
                                        blocks_for(job.shape.n, T::kColumns)),
                  static_cast<unsigned>(job.shape.slices));
  return [kernel, job, grid] {
    kernel<<<grid, kGemmThreads, kBytes>>>(job);
    check(GPU(GetLastError)(), "cannot launch a kernel");
  };
}

}  // namespace

Kernel bind_gemm_ordered(Device& device, const Operands& operands) {
  const GemmShape shape(operands);
  if ((shape.transpose_a && shape.transpose_b) ||
      (shape.stride_a | shape.n | (shape.transpose_a ? 0 : shape.k / shape.slices)) % 8 != 0) {
    throw Blocked("the ordered product needs rows of whole 16-byte vectors");
  }
  const bool is_narrow = shape.m <= 3 * Narrow::kRows;
  auto make = is_narrow ? ordered_launch<Narrow, true, false> : ordered_launch<Square, true, false>;
  if (shape.transpose_b) {
    make = is_narrow ? ordered_launch<Narrow, true, true> : ordered_launch<Square, true, true>;
  }
  if (shape.transpose_a) make = ordered_launch<Square, false, false>;
  const Tensor& c = operands.outputs[0];
  const GemmJob job{shape, operands.inputs[0].as<BFloat>(), operands.inputs[1].as<BFloat>(),
                    c.memory.get(), c.dtype == DType::kFp32};
  const Launch vendors = is_narrow ? nullptr : vendor_ordered_launch(device, job);
  return {[launch = vendors ? vendors : make(job), kept_alive = operands] { launch(); },
          std::string("ordered sums on ") + kMatrixUnit};
}

}  // namespace laptime::bench
