// Matrix products with OpenBLAS, which has them in fp32 alone.
#include <cblas.h>

#include "backends/common/kernels.h"
#include "backends/common/library.h"
#include "backends/cpu/simd.h"
#include "backends/cpu/threads.h"

namespace laptime::bench {
namespace {

// A thread converts at least this many elements, or waking it would cost more than it saves.
constexpr std::int64_t kConversionGrain = 8 * kChunk;

Tensor as_fp32(Device& device, const Tensor& tensor) {
  if (tensor.dtype == DType::kFp32) return tensor;
  return device.tensor(DType::kFp32, tensor.shape);
}

void widen_into(Device& device, const Tensor& from, const Tensor& to) {
  if (from.dtype == DType::kFp32) return;
  in_parallel(device, from.count(), kConversionGrain, [&](std::int64_t first, std::int64_t last) {
    widen(from, first, last - first, to.as<float>() + first);
  });
}

}  // namespace

Kernel bind_gemm(Device& device, const Operands& operands) {
  static const Library library("OpenBLAS", {"libopenblas.so.0", "libopenblas.so"});
  library.get<void(int)>("openblas_set_num_threads")(device.info.threads.value_or(1));
  const Tensor a = operands.inputs.at(0);
  const Tensor b = operands.inputs.at(1);
  const Tensor c = operands.outputs.at(0);
  const auto launch = [=, &device, sgemm = library.get<decltype(cblas_sgemm)>("cblas_sgemm"),
                       shape = GemmShape(operands), wide_a = as_fp32(device, a),
                       wide_b = as_fp32(device, b), wide_c = as_fp32(device, c)] {
    widen_into(device, a, wide_a);
    widen_into(device, b, wide_b);
    if (shape.beta != 0) widen_into(device, c, wide_c);
    sgemm(CblasRowMajor, shape.transpose_a ? CblasTrans : CblasNoTrans,
          shape.transpose_b ? CblasTrans : CblasNoTrans, shape.m, shape.n, shape.k, 1,
          wide_a.as<float>(), shape.stride_a, wide_b.as<float>(), shape.stride_b, shape.beta,
          wide_c.as<float>(), shape.n);
    if (c.dtype == DType::kFp32) return;
    in_parallel(device, c.count(), kConversionGrain, [&](std::int64_t first, std::int64_t last) {
      narrow(wide_c.as<float>() + first, last - first, c, first);
    });
  };
  std::string method =
      std::string("OpenBLAS for ") + library.get<char*()>("openblas_get_corename")();
  if (a.dtype != DType::kFp32) method += ", widened to fp32";
  return {launch, method};
}

}  // namespace laptime::bench
