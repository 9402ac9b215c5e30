// The shapes and cost of matrix products: plain, batched, scaled and grouped.
#include <array>

#include "laptime/analysis/operations/families.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

struct GemmForm {
  std::string_view name;
  std::size_t left;                 // the right operand follows it; with 1, an addend precedes it
  std::size_t offsets = kNotGiven;  // where each group ends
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
    {"aten::_scaled_addmm", 1},
    {"aten::_scaled_addmm_", 1},
    {"aten::_grouped_mm", 0, 2},
    {"aten::_scaled_grouped_mm", 0, 4},
    {"aten::_scaled_grouped_mm_v2", 0, 8},
});

/// Operands of a grouped product have their groups either as a batch or along one dimension, so
/// only a batch that both share multiplies the work.
std::optional<Shape> product_shape(const Tensor& left_tensor, Shape right) {
  const Shape& left = left_tensor.dims;
  if (right.size() == 1) right.push_back(1);
  if (left.size() < 2 || left.size() > 3 || right.size() < 2 || right.size() > 3) {
    return std::nullopt;
  }
  std::int64_t batch = 1;
  if (left.size() == 3 && right.size() == 3) batch = left[0];
  const std::int64_t packing = left_tensor.dtype == "fp4x2" ? 2 : 1;
  const auto inner = element_count(std::array{left.back(), packing});
  return Shape{batch, left[left.size() - 2], right.back(), inner.value_or(0)};
}

}  // namespace

double gemm_result_size(std::string_view dtype) {
  // Types of a byte or less give a wider result, usually of 16 bits.
  return std::max(dtype_size(dtype).value_or(0), 2.0);
}

bool reaches_every_group(double rows, double groups) {
  // Rows that choose at random leave a share of exp(-rows / groups) unread: here, under 2%.
  constexpr double kMinRowsPerGroup = 4;
  return rows >= kMinRowsPerGroup * groups;
}

std::optional<Operation> describe_gemm(std::string_view name, const Inputs& inputs) {
  const GemmForm* form = find_named(kGemmForms, name);
  if (form == nullptr) return std::nullopt;
  Operation operation{{Category::kGemm, neutral_name(name)}};
  const auto left = inputs.tensor(form->left);
  const auto right = inputs.tensor(form->left + 1);
  if (!left || !right) return operation;
  const auto shape = product_shape(*left, right->dims);
  if (!shape) return operation;
  operation.shapes = {*shape};
  operation.dtype = left->dtype;
  operation.layout = layout_text({*left, *right});

  double results = product({shape->data(), 3});
  std::optional<Tensor> addend;
  if (form->left == 1) addend = inputs.tensor(0);
  operation.cost.flops = 2 * product(*shape) + (addend ? results : 0);
  if (name == "aten::addbmm") results = product({shape->data() + 1, 2});  // it sums the batch
  if (const auto offsets = inputs.tensor(form->offsets)) {
    add_variant(operation, shapes_text({offsets->dims}) + " groups");
    // Groups along K each give a result of their own.
    if (left->dims.size() == 2 && right->dims.size() == 2) results *= offsets->elements();
    const auto rows = static_cast<double>(left->dims[0]);
    const bool along_rows = left->dims.size() == 2 && right->dims.size() == 3;
    if (along_rows && !reaches_every_group(rows, offsets->elements())) return operation;
  }
  const auto left_bytes = left->bytes();
  const auto right_bytes = right->bytes();
  if (left_bytes && right_bytes) {
    // A product of 8-bit integers is accumulated, and returned, in 32 bits.
    const double result_size = left->dtype == "int8" ? 4 : gemm_result_size(left->dtype);
    double bytes = *left_bytes + *right_bytes + results * result_size;
    if (addend) bytes += addend->bytes().value_or(0);
    operation.cost.bytes = bytes;
  }
  return operation;
}

}  // namespace laptime
