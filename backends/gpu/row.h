// Reading a row in 16-byte vectors, wherever it begins.
#pragma once

#include "backends/gpu/runtime.h"

namespace laptime::bench {

template <typename T>
struct alignas(16) Vector {
  static constexpr int kWidth = 16 / sizeof(T);

  /// Writes in one store, which an assignment of fp16 does not.
  __device__ void write_to(T* place) const {
    uint4 raw;
    __builtin_memcpy(&raw, this, sizeof raw);
    *reinterpret_cast<uint4*>(place) = raw;
  }

  T at[kWidth];
};

/// A row whose aligned middle is `vectors`. The few elements before and after that are its `edges`.
template <typename T>
struct Row {
  static constexpr int kWidth = Vector<T>::kWidth;
  /// Each thread has this many loads in flight at once.
  static constexpr int kBatch = 4;

  __device__ Row(const T* matrix, std::int64_t row, int columns) : data(matrix + row * columns) {
    head = min(static_cast<int>(-reinterpret_cast<std::uintptr_t>(data) % 16 / sizeof(T)), columns);
    vectors = (columns - head) / kWidth;
    edges = columns - vectors * kWidth;
  }

  __device__ Vector<T> vector(int index) const {
    const uint4 raw = reinterpret_cast<const uint4*>(data + head)[index];
    Vector<T> loaded;
    __builtin_memcpy(&loaded, &raw, sizeof loaded);
    return loaded;
  }
  __device__ int first_column(int index) const { return head + index * kWidth; }
  __device__ int edge_column(int edge) const {
    return edge < head ? edge : edge + vectors * kWidth;
  }

  /// Thread t has edge t, and vectors t, t + blockDim.x and so on. `take` gets them as arrays of
  /// floats.
  template <typename Take>
  __device__ void for_each_batch(Take take) const {
    const int stride = static_cast<int>(blockDim.x);
    int index = static_cast<int>(threadIdx.x);
    if (index < edges) {
      const float values[1] = {widen(data[edge_column(index)])};
      take(values);
    }
    for (; index + (kBatch - 1) * stride < vectors; index += kBatch * stride) {
      take_batch<kBatch>(index, take);
    }
    for (; index < vectors; index += stride) take_batch<1>(index, take);
  }

  /// `take` gets each value with its column.
  template <typename Take>
  __device__ void for_each(Take take) const {
    const int thread = static_cast<int>(threadIdx.x);
    if (thread < edges) take(widen(data[edge_column(thread)]), edge_column(thread));
#pragma unroll 2
    for (int index = thread; index < vectors; index += static_cast<int>(blockDim.x)) {
      take_vector(index, take);
    }
  }

  template <typename Take>
  __device__ void take_vector(int index, Take take) const {
    const Vector<T> loaded = vector(index);
#pragma unroll
    for (int i = 0; i < kWidth; ++i) take(widen(loaded.at[i]), first_column(index) + i);
  }

  const T* data;
  int head;
  int vectors;
  int edges;

 private:
  template <int kCount, typename Take>
  __device__ void take_batch(int index, Take take) const {
    Vector<T> loaded[kCount];
    float values[kCount * kWidth];
#pragma unroll
    for (int i = 0; i < kCount; ++i) loaded[i] = vector(index + i * static_cast<int>(blockDim.x));
#pragma unroll
    for (int i = 0; i < kCount * kWidth; ++i) values[i] = widen(loaded[i / kWidth].at[i % kWidth]);
    take(values);
  }
};

/// Ignores NaN.
template <int kCount>
__device__ float greatest_of(const float (&values)[kCount], float greatest) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) greatest = fmaxf(greatest, values[i]);
  return greatest;
}

/// Returns the size of a block that reads one of the tensor's rows.
inline int threads_for_row(const Tensor& tensor) {
  const std::int64_t vectors =
      tensor.columns() * static_cast<std::int64_t>(size_of(tensor.dtype)) / 16;
  int threads = 64;
  while (threads < 512 && threads * 8 < vectors) threads *= 2;
  return threads;
}

}  // namespace laptime::bench
