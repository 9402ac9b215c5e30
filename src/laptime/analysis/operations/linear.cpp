// The shapes and cost of linear layers as servers and their libraries run them: rows times a weight
// that may be quantised, transposed or shuffled. The weight's layout varies, so N comes from the
// number of values that it holds.
#include <array>

#include "laptime/analysis/operations/families.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

enum Quantisation {
  kSameType,       // the rows and the weight are of one type
  kBothFp4,        // two values in each byte, whatever type the tensors have
  kRowsInside,     // the operator casts the rows to the weight's type
  kWeight4Bit,     // the arithmetic is in the rows' type
  kWeight8Bit,     // the same
  kWeightPackedK,  // the same, for any number of bits; the weight's last axis is N
  kMarlin,         // the same; M, N and K are among the scalars
};

/// The positions of one operator's inputs.
struct LinearForm {
  std::string_view name;
  std::size_t rows = 0;
  std::size_t weight = 1;
  Quantisation quantisation = kSameType;
};

constexpr auto kLinearForms = std::to_array<LinearForm>({
    {"aten::_weight_int4pack_mm*", 0, 1, kWeight4Bit},
    {"aten::_weight_int8pack_mm", 0, 1, kWeight8Bit},

    // vLLM
    {"_C::cutlass_scaled_mm", 1, 2},
    {"_C::cutlass_scaled_mm_azp", 1, 2},
    {"_C::cutlass_scaled_fp4_mm", 1, 2, kBothFp4},
    {"_C::cutlass_w4a8_mm", 0, 1, kWeight4Bit},
    {"_C::awq_gemm", 0, 1, kWeight4Bit},
    {"_C::machete_mm", 0, 1, kWeightPackedK},
    {"_C::marlin_gemm", 0, 2, kMarlin},
    {"_C::gptq_marlin_gemm", 0, 2, kMarlin},
    {"_C::dsv3_fused_a_gemm", 1, 2},
    {"_rocm_C::LLMM1", 1, 0},
    {"_rocm_C::wvSplitK", 1, 0},
    {"_rocm_C::wvSplitKQ", 1, 0},
    {"_rocm_C::wvSplitKrc"},
    {"vllm::rocm_unquantized_gemm"},
    {"vllm::cuda_skinny_unquantized_gemm"},
    {"vllm::cuda_flashinfer_bf16_gemm"},
    {"vllm::fp8_gemm_nt_op", 0, 2},
    {"vllm::w8a8_triton_block_scaled_mm_func"},
    {"vllm::trtllm_cutlass_fp8_block_gemm"},
    {"vllm::flashinfer_fp8_blockscale_gemm", 0, 1, kRowsInside},
    {"vllm::dynamic_flashinfer_deepgemm_blockscale_gemm", 0, 1, kRowsInside},
    {"vllm::flashinfer_mm_fp4", 0, 1, kBothFp4},
    {"vllm::bmm_fp8"},
    {"vllm::mm_mxfp8"},
    {"vllm::rocm_aiter_triton_gemm_a8w8*"},

    // SGLang
    {"sgl_kernel::fp8_scaled_mm"},
    {"sgl_kernel::int8_scaled_mm"},
    {"sglang::fp8_blockwise_scaled_mm", 1, 2},
    {"sglang::deep_gemm_fp8_fp8_bf16_nt", 0, 2},
    {"sglang::deep_gemm_mxfp8_fp8_bf16_nt", 0, 2},
    {"sglang::flashinfer_bmm_fp8*"},
    {"sglang::flashinfer_gemm_fp8_nt_groupwise"},
    {"sglang::flashinfer_mm_mxfp8"},
    {"sglang::fp4_gemm", 0, 1, kBothFp4},

    // AITER, whose back ends add endings such as _ck, _asm and _blockscale
    {"aiter::gemm_a16w16*"},
    {"aiter::_gemm_a16w16*"},
    {"aiter::gemm_a8w8*"},
    {"aiter::_gemm_a8w8*"},
    {"aiter::gemm_a4w4*", 0, 1, kBothFp4},
    {"aiter::_gemm_a4w4*", 0, 1, kBothFp4},
    {"aiter::gemm_afp4wfp4_", 0, 1, kBothFp4},
    {"aiter::batched_gemm_a8w8"},
    {"aiter::batched_gemm_bf16"},
});

/// Marlin's scalars move between versions, but M, N and K stay together.
std::optional<std::int64_t> marlin_columns(const Inputs& inputs, std::int64_t m, std::int64_t k) {
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (inputs.whole_number(position) == m && inputs.whole_number(position + 2) == k) {
      return inputs.whole_number(position + 1);
    }
  }
  return std::nullopt;
}

/// Returns how many values a weight holds, or nothing if its type is not known.
std::optional<std::int64_t> weight_values(const Tensor& weight, Quantisation quantisation) {
  const auto elements = element_count(weight.dims);
  const auto size = dtype_size(weight.dtype);
  if (!elements || !size) return std::nullopt;
  if (quantisation != kBothFp4 && quantisation != kWeight4Bit) return elements;
  return element_count(std::array{*elements, static_cast<std::int64_t>(2 * *size)});
}

/// Returns (B, M, N, K), or nothing unless the operands fit each other.
std::optional<Shape> linear_shape(const LinearForm& form, const Inputs& inputs, const Tensor& rows,
                                  const Tensor& weight) {
  if (rows.dims.empty() || weight.dims.empty()) return std::nullopt;
  const std::span<const std::int64_t> leading(rows.dims.data(), rows.dims.size() - 1);
  const bool batched = rows.dims.size() == 3 && weight.dims.size() == 3;
  const std::int64_t batch = batched ? rows.dims[0] : 1;
  const std::int64_t packing = form.quantisation == kBothFp4 ? 2 : 1;
  const auto m = element_count(leading.subspan(batched ? 1 : 0));
  const auto k = element_count(std::array{rows.dims.back(), packing});
  if (!m || !k) return std::nullopt;
  std::optional<std::int64_t> n;
  if (form.quantisation == kMarlin) {
    n = marlin_columns(inputs, *m, *k);
  } else if (form.quantisation == kWeightPackedK) {
    n = weight.dims.back();
  } else {
    const auto values = weight_values(weight, form.quantisation);
    const std::int64_t per_column = element_count(std::array{batch, *k}).value_or(0);
    if (values && per_column > 0 && *values % per_column == 0) n = *values / per_column;
  }
  if (!n || *n < 0) return std::nullopt;
  return Shape{batch, *m, *n, *k};
}

}  // namespace

std::optional<Operation> describe_linear(std::string_view name, const Inputs& inputs) {
  const LinearForm* form = find_named(kLinearForms, name);
  if (form == nullptr) return std::nullopt;
  Operation operation{{Category::kGemm, neutral_name(name)}};
  auto rows = inputs.tensor(form->rows);
  const auto weight = inputs.tensor(form->weight);
  if (!rows || !weight) return operation;
  const auto shape = linear_shape(*form, inputs, *rows, *weight);
  if (!shape) return operation;
  if (form->quantisation == kRowsInside) rows->dtype = weight->dtype;
  if (form->quantisation == kBothFp4) rows->dtype = "fp4x2";
  operation.shapes = {*shape};
  operation.dtype = rows->dtype;
  operation.cost.flops = 2 * product(*shape);
  const auto row_bytes = rows->bytes();
  const auto weight_bytes = weight->bytes();
  if (row_bytes && weight_bytes) {
    const double results = product({shape->data(), 3});
    operation.cost.bytes = *row_bytes + *weight_bytes + results * gemm_result_size(rows->dtype);
  }
  return operation;
}

}  // namespace laptime
