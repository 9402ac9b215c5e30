// How the FFN is spread over ranks. A rank's number is its context rank times `tensor`, plus its
// tensor rank.
#pragma once

#include "laptime/measure/bench/operation.h"

namespace laptime::bench {

/// The inputs X, Wg, Wu and Wd. In training, dY follows them.
constexpr std::size_t kForwardInputs = 4;

/// The intermediate width is cut into this many slices, whatever the layout.
constexpr int kSlices = 8;

/// A rectangle of a matrix.
struct Block {
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  std::int64_t first_column = 0;
  std::int64_t columns = 0;
};

/// What one rank holds of the arrays.
struct Shard {
  Block tokens;        ///< Of X, Y and their gradients.
  Block unit_rows;     ///< Of the gate's and the up projection's weights.
  Block unit_columns;  ///< Of the down projection's.

  /// Returns the blocks of X, Wg, Wu, Wd and dY.
  [[nodiscard]] std::array<Block, 5> inputs() const {
    return {tokens, unit_rows, unit_rows, unit_columns, tokens};
  }
  /// Returns the blocks of Y, dX, dWg, dWu and dWd.
  [[nodiscard]] std::array<Block, 5> outputs() const {
    return {tokens, tokens, unit_rows, unit_rows, unit_columns};
  }
};

struct FfnSize {
  std::int64_t tokens = 0;
  std::int64_t hidden = 0;
  std::int64_t units = 0;  ///< The intermediate width.
};

struct Layout {
  int tensor = 1;         ///< The number of ranks that split the intermediate width.
  int context = 1;        ///< The number of ranks that split the tokens.
  bool sequence = false;  ///< Outside the FFN, the tensor ranks split the tokens too.

  [[nodiscard]] int ranks() const { return tensor * context; }
  /// Returns a name such as "tp4_cp2_sp".
  [[nodiscard]] std::string name() const;
  /// Throws Blocked if the size cannot be split in this layout.
  [[nodiscard]] Shard shard(const FfnSize& size, int rank) const;
};

Layout parse_layout(std::string_view name);

/// Returns the bytes of a block, row by row.
std::string download_block(Device& device, const Tensor& matrix, const Block& block);

}  // namespace laptime::bench
