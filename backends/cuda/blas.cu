// Matrix products with cuBLAS.
#include <cublas_v2.h>

#include "backends/common/kernels.h"
#include "backends/common/library.h"
#include "backends/gpu/runtime.h"

namespace laptime::bench {
namespace {

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = "cuBLAS gave status " + std::to_string(status);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH) {
    throw Blocked(message + ": it has no such product for this device");
  }
  throw Error(message);
}

struct Blas {
  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, const void*,
                              cudaDataType, int, const void*, void*, cudaDataType, int,
                              cublasComputeType_t, cublasGemmAlgo_t);

  Blas() {
    const Library library("cuBLAS", {"libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)});
    gemm = library.get<Gemm>("cublasGemmEx");
    check_blas(library.get<decltype(cublasCreate_v2)>("cublasCreate_v2")(&handle));
    int version = 0;
    check_blas(library.get<decltype(cublasGetVersion_v2)>("cublasGetVersion_v2")(handle, &version));
    name = "cuBLAS " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100);
  }

  Gemm* gemm = nullptr;
  cublasHandle_t handle = nullptr;
  std::string name;
};

cudaDataType blas_type(const Tensor& tensor) {
  if (tensor.dtype == DType::kFp32) return CUDA_R_32F;
  return tensor.dtype == DType::kFp16 ? CUDA_R_16F : CUDA_R_16BF;
}

}  // namespace

Kernel bind_gemm(Device& device, const Operands& operands) {
  const Blas& blas = once_per_device<Blas>(device);
  const auto launch = [&blas, a = operands.inputs.at(0), b = operands.inputs.at(1),
                       c = operands.outputs.at(0), shape = GemmShape(operands)] {
    const float one = 1;
    // cuBLAS is column-major, so it is asked for the transposed product.
    check_blas(blas.gemm(blas.handle, shape.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                         shape.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, shape.n, shape.m, shape.k,
                         &one, b.memory.get(), blas_type(b), shape.stride_b, a.memory.get(),
                         blas_type(a), shape.stride_a, &shape.beta, c.memory.get(), blas_type(c),
                         shape.n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  };
  return {launch, blas.name};
}

}  // namespace laptime::bench
