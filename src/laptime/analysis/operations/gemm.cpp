// Matrix products: plain, batched, scaled and grouped.
#include <array>

#include "laptime/analysis/operations/families.h"
#include "laptime/base/text.h"
#include "laptime/trace/dtype.h"

namespace laptime {
namespace {

struct GemmForm {
  std::string_view name;
  std::size_t left;  // the right operand follows it; with 1, an addend precedes it
};

constexpr auto kGemmForms = std::to_array<GemmForm>({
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
std::optional<Shape> product_shape(const Tensor& left_tensor, Shape right) {
  const Shape& left = left_tensor.dims;
  if (right.size() == 1) right.push_back(1);
  if (left.size() < 2 || left.size() > 3 || right.size() < 2 || right.size() > 3) {
    return std::nullopt;
  }
  const std::int64_t batch = left.size() == 3 && right.size() == 3 ? left[0] : 1;
  const std::int64_t packing = left_tensor.dtype == "fp4x2" ? 2 : 1;
  const auto inner = element_count(std::array{left.back(), packing});
  return Shape{batch, left[left.size() - 2], right.back(), inner.value_or(0)};
}

/// Types of a byte or less give a wider result: int32 from int8, and usually 16 bits from fp8.
double result_size(const std::string& dtype, double size) {
  if (size > 1) return size;
  return dtype == "int8" ? 4 : 2;
}

}  // namespace

std::optional<Operation> describe_gemm(std::string_view name, const Inputs& inputs) {
  const GemmForm* form = find_named(kGemmForms, name);
  if (form == nullptr) return std::nullopt;
  Operation operation{{Category::kGemm, neutral_name(name)}};
  const auto left = inputs.tensor(form->left);
  const auto right = inputs.tensor(form->left + 1);
  const auto shape = left && right ? product_shape(*left, right->dims) : std::nullopt;
  if (!shape) return operation;
  operation.shapes = {*shape};
  operation.dtype = left->dtype;
  operation.layout = layout_text({*left, *right});

  double results = product({shape->data(), 3});
  const auto addend = form->left == 1 ? inputs.tensor(0) : std::nullopt;
  operation.cost.flops = 2 * product(*shape) + (addend ? results : 0);
  if (contains(name, "grouped")) {
    const auto offsets = inputs.tensor(contains(name, "scaled") ? 4 : 2);
    if (offsets) add_variant(operation, shapes_text({offsets->dims}) + " groups");
    // Groups along K each give a result of their own.
    if (offsets && left->dims.size() == 2 && right->dims.size() == 2) {
      results *= offsets->elements();
    }
  }
  const auto size = dtype_size(left->dtype);
  if (size && right->bytes()) {
    operation.cost.bytes = *left->bytes() + *right->bytes() +
                           results * result_size(left->dtype, *size) +
                           (addend ? addend->bytes().value_or(0) : 0);
  }
  return operation;
}

}  // namespace laptime
