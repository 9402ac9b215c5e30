#include "laptime/measure/bench/ffn/reference.h"

#include <cstring>
#include <numeric>

#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/backend/floats.h"

namespace laptime::bench {
namespace {

constexpr std::int64_t kKnownTokens = 4;
constexpr std::int64_t kKnownUnits = std::int64_t{2} * kSlices;
constexpr double kFfnLimit = 0.02;

using Vectors = std::vector<Numbers>;
using Indices = std::vector<std::int64_t>;

/// With the first and the last.
Indices evenly(std::int64_t count, std::int64_t most) {
  Indices indices;
  const std::int64_t taken = std::min(count, most);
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

/// Added to `products`, if they are given.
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
  /// Without `d_hidden`, it has no gradients.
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

std::vector<KnownElement> known(const Vectors& vectors, const Indices& indices,
                                bool are_columns = false) {
  std::vector<KnownElement> elements;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    std::int64_t place = 0;
    for (const double value : vectors[i]) {
      elements.push_back(
          {are_columns ? place : indices[i], are_columns ? indices[i] : place, value});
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

FfnTruth ffn_truth(Device& device, const std::vector<Tensor>& inputs) {
  const Tensor& x = inputs[0];
  const Tensor& gate = inputs[1];
  const Tensor& up = inputs[2];
  const Tensor& down = inputs[3];
  const bool trains = inputs.size() > 4;
  const Indices tokens = evenly(x.rows(), kKnownTokens);
  const Vectors some_x = rows_at(device, x, tokens);
  const Swiglu by_token(
      times_transposed(device, some_x, gate), times_transposed(device, some_x, up),
      trains ? times(device, rows_at(device, inputs[4], tokens), down) : Vectors());
  FfnTruth truth{known(times_transposed(device, by_token.hidden, down), tokens)};
  if (!trains) return truth;

  const Tensor& dy = inputs[4];
  const Indices units = evenly(gate.rows(), kKnownUnits);
  const Swiglu by_unit(times_transposed(device, rows_at(device, gate, units), x),
                       times_transposed(device, rows_at(device, up, units), x),
                       times_transposed(device, columns_at(device, down, units), dy));
  truth.push_back(
      known(times(device, by_token.d_up, up, times(device, by_token.d_gate, gate)), tokens));
  truth.push_back(known(times(device, by_unit.d_gate, x), units));
  truth.push_back(known(times(device, by_unit.d_up, x), units));
  truth.push_back(known(times(device, by_unit.hidden, dy), units, true));
  return truth;
}

Check check_ffn(const Team& team, const FfnTruth& truth, const Shard& shard,
                const std::vector<std::string>& outputs) {
  double worst = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const Block block = shard.outputs().at(i);
    double errors = 0;
    double squares = 0;
    for (std::int64_t index = 0; index < block.rows * block.columns; ++index) {
      if (!std::isfinite(element_at(outputs[i], index))) errors = HUGE_VAL;
    }
    for (const KnownElement& element : truth[i]) {
      const std::int64_t row = element.row - block.first_row;
      const std::int64_t column = element.column - block.first_column;
      if (row < 0 || row >= block.rows || column < 0 || column >= block.columns) continue;
      errors += std::pow(element_at(outputs[i], row * block.columns + column) - element.value, 2);
      squares += element.value * element.value;
    }
    errors = team.sum(errors);
    squares = team.sum(squares);
    worst = std::max(worst, std::isfinite(errors) ? std::sqrt(errors / squares) : HUGE_VAL);
  }
  return within(worst, kFfnLimit);
}

}  // namespace laptime::bench
