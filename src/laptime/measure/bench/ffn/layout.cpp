#include "laptime/measure/bench/ffn/layout.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {

std::string Layout::name() const {
  std::string text = fmt::format("tp{}", tensor);
  if (context > 1) text += fmt::format("_cp{}", context);
  if (sequence) text += "_sp";
  return text;
}

Shard Layout::shard(const FfnSize& size, int rank) const {
  constexpr std::int64_t kVectorElements = 8;  // Kernels read bf16 in vectors of 16 bytes.
  if (size.hidden % kVectorElements != 0 || size.units % (kVectorElements * kSlices) != 0) {
    throw Blocked("--hidden-dim must be a multiple of 8, and --intermediate-dim of 64");
  }
  const int parts = sequence ? ranks() : context;
  if (size.tokens % parts != 0) {
    throw Blocked(fmt::format("{} cannot cut {} into {} equal parts", name(),
                              count_of(size.tokens, "token"), parts));
  }
  const std::int64_t tokens = size.tokens / parts;
  const std::int64_t units = size.units / tensor;
  return {{tokens * (sequence ? rank : rank / tensor), tokens, 0, size.hidden},
          {units * (rank % tensor), units, 0, size.hidden},
          {0, size.hidden, units * (rank % tensor), units}};
}

Layout parse_layout(std::string_view name) {
  static const RE2 form("tp([1248])(?:[-_]cp([1-9][0-9]{0,3}))?([-_]sp)?");
  Layout layout;
  std::string context;
  std::string sequence;
  if (!RE2::FullMatch(lower_case(name), form, &layout.tensor, &context, &sequence)) {
    throw Error(fmt::format(
        "'{}' is not a layout such as tp2, tp2_sp or tp4_cp2_sp; tp is 1, 2, 4 or 8", name));
  }
  layout.context = parse_number<int>(context).value_or(1);
  layout.sequence = !sequence.empty() && layout.tensor > 1;
  return layout;
}

std::string download_block(Device& device, const Tensor& matrix, const Block& block) {
  std::string rows = download_bytes(device, matrix.some_rows(block.first_row, block.rows));
  if (block.columns == matrix.columns()) return rows;
  const auto bytes = [&](std::int64_t elements) {
    return static_cast<std::size_t>(elements) * size_of(matrix.dtype);
  };
  std::string cut;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    cut.append(rows, bytes(row * matrix.columns() + block.first_column), bytes(block.columns));
  }
  return cut;
}

}  // namespace laptime::bench
