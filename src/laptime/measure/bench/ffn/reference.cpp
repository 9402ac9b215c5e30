#include "laptime/measure/bench/ffn/reference.h"

#include <cstring>
#include <numeric>

#include "laptime/base/check.h"
#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/backend/floats.h"

namespace laptime::bench {
namespace {

// The reference covers this many tokens, and two intermediate units in each slice.
constexpr std::int64_t kKnownTokens = 4;
constexpr std::int64_t kKnownUnits = std::int64_t{2} * kSlices;
// Every intermediate result is rounded to bf16, whose 8 bits are good to 0.4%. This allows a few of
// those roundings.
constexpr double kFfnTolerance = 0.02;

using Vectors = std::vector<Numbers>;
using Indices = std::vector<std::int64_t>;

/// Returns up to `max_count` indices below `count`, evenly spaced from the first to the last.
Indices evenly(std::int64_t count, std::int64_t max_count) {
  Indices indices;
  const std::int64_t taken = std::min(count, max_count);
  for (std::int64_t i = 0; i < taken; ++i) {
    indices.push_back(i * (count - 1) / std::max<std::int64_t>(taken - 1, 1));
  }
  return indices;
}

Vectors rows_at(Device& device, const Tensor& matrix, const Indices& rows) {
  Vectors vectors;
  for (const std::int64_t row : rows) vectors.push_back(download(device, matrix.some_rows(row, 1)));
  return vectors;
}

Vectors columns_at(Device& device, const Tensor& matrix, const Indices& columns) {
  Vectors vectors(columns.size(), Numbers(static_cast<std::size_t>(matrix.rows())));
  for_each_row(device, {matrix}, [&](std::size_t row, const Vectors& values) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      vectors[i][row] = values[0][static_cast<std::size_t>(columns[i])];
    }
  });
  return vectors;
}

Vectors times_transposed(Device& device, const Vectors& vectors, const Tensor& matrix) {
  Vectors products(vectors.size(), Numbers(static_cast<std::size_t>(matrix.rows())));
  for_each_row(device, {matrix}, [&](std::size_t row, const Vectors& values) {
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      products[i][row] =
          std::transform_reduce(values[0].begin(), values[0].end(), vectors[i].begin(), 0.0);
    }
  });
  return products;
}

/// Multiplies each vector by the matrix, and adds the results to `products` if those are given.
Vectors times(Device& device, const Vectors& vectors, const Tensor& matrix, Vectors products = {}) {
  constexpr std::int64_t kRowsAtOnce = 128;
  const auto columns = static_cast<std::size_t>(matrix.columns());
  products.resize(vectors.size(), Numbers(columns));
  for (std::int64_t first = 0; first < matrix.rows(); first += kRowsAtOnce) {
    const Numbers piece =
        download(device, matrix.some_rows(first, std::min(kRowsAtOnce, matrix.rows() - first)));
    for_each_index(vectors.size(), [&](std::size_t i) {
      for (std::size_t row = 0; row < piece.size() / columns; ++row) {
        const double factor = vectors[i][static_cast<std::size_t>(first) + row];
        for (std::size_t column = 0; column < columns; ++column) {
          products[i][column] += factor * piece[row * columns + column];
        }
      }
    });
  }
  return products;
}

struct Swiglu {
  /// With an empty `d_hidden`, the gradients stay empty.
  Swiglu(const Vectors& gate, const Vectors& up, const Vectors& d_hidden)
      : hidden(gate), d_gate(d_hidden), d_up(d_hidden) {
    for (std::size_t i = 0; i < gate.size(); ++i) {
      for (std::size_t j = 0; j < gate[i].size(); ++j) {
        const double sigmoid = 1 / (1 + std::exp(-gate[i][j]));
        hidden[i][j] *= sigmoid * up[i][j];
        if (d_hidden.empty()) continue;
        d_gate[i][j] *= up[i][j] * sigmoid * (1 + gate[i][j] * (1 - sigmoid));
        d_up[i][j] *= gate[i][j] * sigmoid;
      }
    }
  }

  Vectors hidden;
  Vectors d_gate;
  Vectors d_up;
};

/// Lists the elements of `vectors`, which are the rows at `indices`, or else the columns.
std::vector<KnownElement> known(const Vectors& vectors, const Indices& indices,
                                bool are_columns = false) {
  std::vector<KnownElement> elements;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    std::int64_t place = 0;
    for (const double value : vectors[i]) {
      if (are_columns) {
        elements.push_back({place, indices[i], value});
      } else {
        elements.push_back({indices[i], place, value});
      }
      ++place;
    }
  }
  return elements;
}

double element_at(const std::string& bytes, std::int64_t index) {
  Bf16 value;
  std::memcpy(&value.bits, &bytes[static_cast<std::size_t>(index) * sizeof value], sizeof value);
  return static_cast<float>(value);
}

}  // namespace

FfnReference ffn_reference(Device& device, const std::vector<Tensor>& inputs) {
  const Tensor& x = inputs[0];
  const Tensor& gate = inputs[1];
  const Tensor& up = inputs[2];
  const Tensor& down = inputs[3];
  const bool trains = inputs.size() > kForwardInputs;
  const Indices tokens = evenly(x.rows(), kKnownTokens);
  const Vectors some_x = rows_at(device, x, tokens);
  Vectors d_hidden;
  if (trains) d_hidden = times(device, rows_at(device, inputs[4], tokens), down);
  const Swiglu by_token(times_transposed(device, some_x, gate),
                        times_transposed(device, some_x, up), d_hidden);
  FfnReference expected{known(times_transposed(device, by_token.hidden, down), tokens)};
  if (!trains) return expected;

  const Tensor& dy = inputs[4];
  const Indices units = evenly(gate.rows(), kKnownUnits);
  const Swiglu by_unit(times_transposed(device, rows_at(device, gate, units), x),
                       times_transposed(device, rows_at(device, up, units), x),
                       times_transposed(device, columns_at(device, down, units), dy));
  expected.push_back(
      known(times(device, by_token.d_up, up, times(device, by_token.d_gate, gate)), tokens));
  expected.push_back(known(times(device, by_unit.d_gate, x), units));
  expected.push_back(known(times(device, by_unit.d_up, x), units));
  expected.push_back(known(times(device, by_unit.hidden, dy), units, true));
  return expected;
}

Check check_ffn(const CaseRanks& case_ranks, const FfnReference& expected, const Shard& shard,
                const std::vector<std::string>& outputs) {
  CHECK(outputs.size() == expected.size());
  double worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Block block = shard.outputs().at(i);
    double errors = 0;
    double squares = 0;
    for (std::int64_t index = 0; index < block.rows * block.columns; ++index) {
      if (!std::isfinite(element_at(outputs[i], index))) errors = HUGE_VAL;
    }
    for (const KnownElement& element : expected[i]) {
      const std::int64_t row = element.row - block.first_row;
      const std::int64_t column = element.column - block.first_column;
      if (row < 0 || row >= block.rows || column < 0 || column >= block.columns) continue;
      errors += std::pow(element_at(outputs[i], row * block.columns + column) - element.value, 2);
      squares += element.value * element.value;
    }
    errors = case_ranks.sum(errors);
    squares = case_ranks.sum(squares);
    const double error = std::isfinite(errors) ? std::sqrt(errors / squares) : HUGE_VAL;
    worst = std::max(worst, error);
  }
  return within(worst, kFfnTolerance);
}

}  // namespace laptime::bench
