// The number of blocks in a kernel's launch. The same kernel on more work mostly has more.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace laptime {

/// It is kept as a logarithm, since every kernel has one. Sizes within 0.03% may be one.
enum class GridSize : std::uint16_t { kUnknown };

constexpr double kGridSizesPerDoubling = 2048;

inline GridSize grid_size(double blocks) {
  constexpr double kLargest = std::numeric_limits<std::uint16_t>::max();
  if (!(blocks >= 1)) return GridSize::kUnknown;
  const double code = std::min(1.5 + kGridSizesPerDoubling * std::log2(blocks), kLargest);
  return static_cast<GridSize>(static_cast<std::uint16_t>(code));
}

/// Returns 0 if the size is unknown.
inline double blocks_in(GridSize size) {
  if (size == GridSize::kUnknown) return 0;
  return std::exp2((static_cast<int>(size) - 1) / kGridSizesPerDoubling);
}

}  // namespace laptime
