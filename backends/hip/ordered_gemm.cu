// HIP has no faster ordered product of its own: the shared kernel serves every shape.
#include "backends/gpu/ordered_gemm.h"

namespace laptime::bench {

Launch vendor_ordered_launch(const Device& /*device*/, const GemmJob& /*job*/) {
  return nullptr;
}

}  // namespace laptime::bench
