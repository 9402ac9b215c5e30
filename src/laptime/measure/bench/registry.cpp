// The table of operations. Each is one file in workloads/.
#include "laptime/measure/bench/operation.h"

namespace laptime::bench {

Operation all_reduce_operation();
Operation all_to_all_operation();
Operation copy_operation();
Operation dispatch_operation();
Operation ffn_operation();
Operation gemm_operation();
Operation grpo_operation();
Operation logp_operation();
Operation pack_operation();
Operation sampling_operation();

Registry built_in_operations() {
  return {logp_operation(),       sampling_operation(),  grpo_operation(), pack_operation(),
          ffn_operation(),        gemm_operation(),      copy_operation(), dispatch_operation(),
          all_reduce_operation(), all_to_all_operation()};
}

}  // namespace laptime::bench
