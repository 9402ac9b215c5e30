#include "laptime/explain/patterns.h"

#include "laptime/base/text.h"
#include "laptime/explain/features.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// (B, M, N, K); null for any other line.
const Shape* gemm_shape(const Line& line) {
  const Shapes& shapes = line.key.shapes;
  return line.key.category == Category::kGemm && shapes.size() == 1 && shapes[0].size() == 4
             ? shapes.data()
             : nullptr;
}

/// A line's first input as a stack of matrices; empty if it is none.
Shape as_matrices(const Line& line) {
  if (line.key.shapes.empty() || line.key.shapes[0].size() < 3) return {};
  const Shape& dims = line.key.shapes[0];
  return {element_count({dims.begin(), dims.end() - 2}).value_or(0), dims.end()[-2], dims.back()};
}

}  // namespace

std::optional<std::int64_t> misaligned_dimension(const Line& line) {
  const Shapes& shapes = line.key.shapes;
  Shape leading;
  if (gemm_shape(line) != nullptr) {
    leading = {shapes[0][2], shapes[0][3]};
    if (heaviest(line.layouts).starts_with("transposed")) leading.push_back(shapes[0][1]);
  } else if (line.key.category == Category::kConvolution && shapes.size() == 2 &&
             shapes[1].size() > 2) {
    leading = {shapes[1][0], shapes[1][1]};
  }
  const std::int64_t alignment = alignment_of(line.key.dtype);
  // Padding a small dimension, such as an image's 3 channels, would only multiply the work.
  const auto found = std::ranges::find_if(
      leading, [&](std::int64_t size) { return size > 4 * alignment && size % alignment != 0; });
  return found == leading.end() ? std::nullopt : std::optional(*found);
}

ScoreMatrices::ScoreMatrices(const Ledger& ledger) {
  std::set<Shape> produced;
  std::set<Shape> consumed;
  for (const Line& line : ledger.lines) {
    if (const Shape* gemm = gemm_shape(line)) {
      produced.insert({(*gemm)[0], (*gemm)[1], (*gemm)[2]});
      consumed.insert({(*gemm)[0], (*gemm)[1], (*gemm)[3]});
    }
  }
  for (const Line& line : ledger.lines) {
    const Shape shape = contains(line.key.operation, "softmax") ? as_matrices(line) : Shape{};
    if (produced.contains(shape) && consumed.contains(shape)) shapes_.insert(shape);
  }
}

bool ScoreMatrices::touched_by(const Line& line) const {
  const Shape* gemm = gemm_shape(line);
  if (gemm == nullptr) return !is_matrix(line.key.category) && shapes_.contains(as_matrices(line));
  for (const std::size_t queries : {1U, 2U, 3U}) {
    for (const std::size_t keys : {1U, 2U, 3U}) {
      if (queries != keys && shapes_.contains({(*gemm)[0], (*gemm)[queries], (*gemm)[keys]})) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace laptime
