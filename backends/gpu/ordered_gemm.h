// What the kernels of the ordered product share.
#pragma once

#include "backends/common/kernels.h"
#include "backends/gpu/runtime.h"

namespace laptime::bench {

struct GemmJob {
  GemmShape shape;
  const BFloat* a;
  const BFloat* b;
  void* c;
  bool is_wide;  ///< C is fp32, and not bf16. Only then can it accumulate, or have slices.
};

struct Corner {
  int row;
  int column;
};

/// Returns a tile's first row and column. Consecutive tiles lie in a band of 16, whose rows stay in
/// the cache.
__device__ inline Corner corner_of_tile(int tile, const GemmShape& shape, int rows, int columns) {
  const int in_band = 16 * ((shape.n + columns - 1) / columns);
  const int first = tile / in_band * 16;
  const int height = min(16, (shape.m + rows - 1) / rows - first);
  return {(first + tile % in_band % height) * rows, tile % in_band / height * columns};
}

/// Returns a faster kernel for many rows that gives the same bits, or null if the vendor has none.
Launch vendor_ordered_launch(const Device& device, const GemmJob& job);

}  // namespace laptime::bench
