// Matrix products.
#include <array>

#include "laptime/analysis/operations/families.h"

namespace laptime {
namespace {

struct GemmForm {
  std::string_view name;
  std::size_t left;  // the right operand follows it
};

constexpr auto kForms = std::to_array<GemmForm>({
    {"aten::mm", 0},
    {"aten::bmm", 0},
    {"aten::addmm", 1},
    {"aten::addmm_", 1},
    {"aten::_addmm_activation", 1},
    {"aten::baddbmm", 1},
    {"aten::baddbmm_", 1},
    {"aten::addbmm", 1},
    {"aten::mv", 0},
    {"aten::addmv", 1},
    {"aten::addmv_", 1},
    {"aten::_int_mm", 0},
    {"aten::_scaled_mm", 0},
    {"aten::_scaled_mm_v2", 0},
    {"aten::_grouped_mm", 0},
    {"aten::_scaled_grouped_mm", 0},
});

/// Operands of a grouped product have their groups either as a batch or along one dimension, so
/// only a batch that both share multiplies the work.
std::optional<Shape> product_shape(const Shape& left, Shape right) {
  if (right.size() == 1) right.push_back(1);
  if (left.size() < 2 || left.size() > 3 || right.size() < 2 || right.size() > 3) {
    return std::nullopt;
  }
  const std::int64_t batch = left.size() == 3 && right.size() == 3 ? left[0] : 1;
  return Shape{batch, left[left.size() - 2], right.back(), left.back()};
}

}  // namespace

std::optional<Operation> describe_gemm(std::string_view name, const Inputs& inputs) {
  const GemmForm* form = find_named(kForms, name);
  if (form == nullptr) return std::nullopt;
  Operation operation{{Category::kGemm, neutral_name(name)}};
  const auto left = inputs.tensor(form->left);
  const auto right = inputs.tensor(form->left + 1);
  const auto shape = left && right ? product_shape(left->dims, right->dims) : std::nullopt;
  if (!shape) return operation;
  operation.shapes = {*shape};
  operation.dtype = left->dtype;
  return operation;
}

}  // namespace laptime
