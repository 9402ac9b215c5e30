#include "laptime/explain/patterns.h"

#include "laptime/base/text.h"
#include "laptime/explain/facts.h"
#include "laptime/trace/dtype.h"

namespace laptime {

std::optional<std::int64_t> misaligned_dimension(const Line& line) {
  const Shapes& shapes = line.key.shapes;
  Shape leading;
  if (line.key.category == Category::kGemm && shapes.size() == 1 && shapes[0].size() == 4) {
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

std::optional<Shape> score_shape(const Line& softmax, const Ledger& ledger) {
  if (!contains(softmax.key.operation, "softmax") || softmax.key.shapes.empty())
    return std::nullopt;
  const Shape& dims = softmax.key.shapes[0];
  if (dims.size() < 3) return std::nullopt;
  const Shape scores{element_count({dims.begin(), dims.end() - 2}).value_or(0), dims.end()[-2],
                     dims.back()};
  const auto has_product = [&](std::size_t keys_axis) {
    return std::ranges::any_of(ledger.lines, [&](const Line& line) {
      if (line.key.category != Category::kGemm || line.key.shapes.empty()) return false;
      const Shape& shape = line.key.shapes[0];
      return shape.size() == 4 && shape[0] == scores[0] && shape[1] == scores[1] &&
             shape[keys_axis] == scores[2];
    });
  };
  return has_product(2) && has_product(3) ? std::optional(scores) : std::nullopt;
}

bool touches(const Line& line, const Shape& scores) {
  if (line.key.shapes.empty() || line.key.shapes[0].size() < 3) return false;
  const Shape& dims = line.key.shapes[0];
  if (line.key.category == Category::kGemm) {
    Shape sizes(dims.begin() + 1, dims.end());
    const auto queries = std::ranges::find(sizes, scores[1]);
    if (dims[0] != scores[0] || queries == sizes.end()) return false;
    sizes.erase(queries);
    return std::ranges::count(sizes, scores[2]) > 0;
  }
  return !is_matrix(line.key.category) && dims.back() == scores[2] &&
         element_count(dims) == element_count(scores);
}

}  // namespace laptime
