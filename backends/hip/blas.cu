// Matrix products with rocBLAS. Its few names are declared here, since Debian 12 has no package of
// it.
#include "backends/common/kernels.h"
#include "backends/common/library.h"
#include "backends/gpu/runtime.h"

namespace laptime::bench {
namespace {

constexpr int kPlain = 111;
constexpr int kTransposed = 112;
constexpr int kRealFp16 = 150;
constexpr int kRealFp32 = 151;
constexpr int kRealBf16 = 168;
constexpr int kNotImplemented = 2;
constexpr int kMemoryError = 5;

void check_blas(int status) {
  if (status == 0) return;
  const std::string message = "rocBLAS gave status " + std::to_string(status);
  if (status == kMemoryError) throw OutOfMemory(message);
  if (status == kNotImplemented) {
    throw Blocked(message + ": it has no such product for this device");
  }
  throw Error(message);
}

struct Blas {
  using Gemm = int(void* handle, int op_a, int op_b, int m, int n, int k, const void* alpha,
                   const void* a, int a_type, int a_stride, const void* b, int b_type, int b_stride,
                   const void* beta, const void* c, int c_type, int c_stride, void* d, int d_type,
                   int d_stride, int compute_type, int algorithm, int solution, unsigned flags);

  Blas() {
    const Library library("rocBLAS", {"librocblas.so", "librocblas.so.5", "librocblas.so.4",
                                      "librocblas.so.3", "librocblas.so.0"});
    gemm = library.get<Gemm>("rocblas_gemm_ex");
    check_blas(library.get<int(void**)>("rocblas_create_handle")(&handle));
  }

  Gemm* gemm = nullptr;
  void* handle = nullptr;
};

int blas_type(const Tensor& tensor) {
  if (tensor.dtype == DType::kFp32) return kRealFp32;
  return tensor.dtype == DType::kFp16 ? kRealFp16 : kRealBf16;
}

}  // namespace

Kernel bind_gemm(Device& device, const Operands& operands) {
  const Blas& blas = once_per_device<Blas>(device);
  const auto launch = [&blas, a = operands.inputs.at(0), b = operands.inputs.at(1),
                       c = operands.outputs.at(0), shape = GemmShape(operands)] {
    const float one = 1;
    // rocBLAS is column-major, so it is asked for the transposed product.
    check_blas(blas.gemm(blas.handle, shape.transpose_b ? kTransposed : kPlain,
                         shape.transpose_a ? kTransposed : kPlain, shape.n, shape.m, shape.k, &one,
                         b.memory.get(), blas_type(b), shape.stride_b, a.memory.get(), blas_type(a),
                         shape.stride_a, &shape.beta, c.memory.get(), blas_type(c), shape.n,
                         c.memory.get(), blas_type(c), shape.n, kRealFp32, 0, 0, 0));
  };
  return {launch, "rocBLAS"};
}

}  // namespace laptime::bench
