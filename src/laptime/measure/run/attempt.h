// The processes of one run: its server, its warm-ups and its command; and how they ended.
#pragma once

#include "laptime/measure/run/gpu_claim.h"
#include "laptime/measure/run/spec.h"

namespace laptime {

struct Attempt {
  const RunSpec& spec;
  Variables variables;
  const Secrets& secrets;
  bool echo;
  const GpuProbe& probe;
  const GpuClaim& claim;
};

/// Fills in the status, the wall time and the use of GPUs. No process is left when it ends.
void attempt(const Attempt& how, RunRecord& record);

}  // namespace laptime
