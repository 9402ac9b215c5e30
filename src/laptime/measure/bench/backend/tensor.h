// Arrays in a device's memory. Like all of this folder, the back ends share it with the core.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "laptime/model/bench/dtype.h"

namespace laptime::bench {

using Extents = std::vector<std::int64_t>;

/// A dense array in row-major order. Copies of a Tensor share its memory.
struct Tensor {
  std::shared_ptr<void> memory;
  DType dtype = DType::kFp32;
  Extents shape;

  [[nodiscard]] std::int64_t columns() const { return shape.empty() ? 1 : shape.back(); }
  /// Returns the product of all extents but the last.
  [[nodiscard]] std::int64_t rows() const {
    std::int64_t product = 1;
    for (std::size_t i = 0; i + 1 < shape.size(); ++i) product *= shape[i];
    return product;
  }
  [[nodiscard]] std::int64_t count() const { return rows() * columns(); }
  [[nodiscard]] std::size_t bytes() const {
    return static_cast<std::size_t>(count()) * size_of(dtype);
  }

  template <typename T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory.get());
  }

  /// Returns the elements from `first` on, in another shape.
  [[nodiscard]] Tensor view(std::int64_t first, Extents extents) const {
    char* start = as<char>() + static_cast<std::size_t>(first) * size_of(dtype);
    return {{memory, start}, dtype, std::move(extents)};
  }
  [[nodiscard]] Tensor some_rows(std::int64_t first, std::int64_t how_many) const {
    return view(first * columns(), {how_many, columns()});
  }
};

}  // namespace laptime::bench
