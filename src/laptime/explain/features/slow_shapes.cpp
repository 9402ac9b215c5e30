#include "laptime/explain/features/slow_shapes.h"

#include "laptime/base/text.h"
#include "laptime/explain/features/lines.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// Returns a line's first input as (matrices, rows, columns). It is empty if that is no stack of
/// matrices.
Shape as_matrices(const Line& line) {
  if (line.key.shapes.empty() || line.key.shapes[0].size() < 3) return {};
  const Shape& dims = line.key.shapes[0];
  const Shape outer(dims.begin(), dims.end() - 2);
  return {element_count(outer).value_or(0), dims[dims.size() - 2], dims.back()};
}

/// Returns the dimensions of a matrix operation that are the lengths of rows in memory.
Shape leading_dimensions(const Line& line) {
  if (const std::optional<GemmSizes> gemm = gemm_sizes(line.key)) {
    if (top_part_name(line.layouts).starts_with("transposed")) return {gemm->n, gemm->k, gemm->m};
    return {gemm->n, gemm->k};
  }
  const Shapes& shapes = line.key.shapes;
  if (line.key.category == Category::kConvolution && shapes.size() == 2 && shapes[1].size() > 2) {
    return {shapes[1][0], shapes[1][1]};  // the weight's output and input channels
  }
  return {};
}

}  // namespace

std::optional<std::int64_t> misaligned_dimension(const Line& line, const Thresholds& thresholds) {
  const std::int64_t alignment = alignment_of(line.key.dtype);
  for (const std::int64_t size : leading_dimensions(line)) {
    const double blocks = static_cast<double>(size) / static_cast<double>(alignment);
    if (blocks > thresholds.min_aligned_blocks && size % alignment != 0) return size;
  }
  return std::nullopt;
}

std::set<double> weight_sizes(const Ledger& ledger) {
  std::set<double> sizes;
  for (const Line& line : ledger.lines) {
    const std::optional<GemmSizes> gemm = gemm_sizes(line.key);
    if (!gemm || gemm->batch != 1) continue;
    const double elements = static_cast<double>(gemm->n) * static_cast<double>(gemm->k);
    // Under autocast, the weights are kept in fp32.
    sizes.insert({elements * dtype_size(line.key.dtype).value_or(2), elements * sizeof(float)});
  }
  return sizes;
}

ScoreMatrices::ScoreMatrices(const Ledger& ledger) {
  std::set<Shape> produced;
  std::set<Shape> consumed;
  for (const Line& line : ledger.lines) {
    if (const std::optional<GemmSizes> gemm = gemm_sizes(line.key)) {
      produced.insert({gemm->batch, gemm->m, gemm->n});
      consumed.insert({gemm->batch, gemm->m, gemm->k});
    }
  }
  for (const Line& line : ledger.lines) {
    if (!contains(line.key.operation, "softmax") || contains(line.key.operation, "log")) continue;
    const Shape shape = as_matrices(line);
    // One oblong matrix has no heads, and is a model's logits or a router's.
    if (shape.empty() || (shape[0] == 1 && shape[1] != shape[2])) continue;
    if (produced.contains(shape) && consumed.contains(shape)) shapes_.insert(shape);
  }
}

bool ScoreMatrices::touched_by(const Line& line) const {
  const std::optional<GemmSizes> gemm = gemm_sizes(line.key);
  if (!gemm) return !is_matrix(line.key.category) && shapes_.contains(as_matrices(line));
  // The scores may be either input or the output, and transposed or not.
  const auto are_scores = [&](std::int64_t rows, std::int64_t columns) {
    return shapes_.contains({gemm->batch, rows, columns}) ||
           shapes_.contains({gemm->batch, columns, rows});
  };
  return are_scores(gemm->m, gemm->n) || are_scores(gemm->m, gemm->k) ||
         are_scores(gemm->k, gemm->n);
}

}  // namespace laptime
