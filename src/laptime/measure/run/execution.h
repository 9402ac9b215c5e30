// Runs the processes of one record: its server, its warm-ups and its measured command.
#pragma once

#include "laptime/base/secrets/redact.h"
#include "laptime/measure/run/gpu_claim.h"
#include "laptime/measure/run/spec.h"

namespace laptime {

struct ExecutionContext {
  const RunSpec& spec;
  Variables variables;  ///< The whole environment of the server and the command.
  const Secrets& secrets;
  bool echo;  ///< Whether the command's output also goes to standard error.
  const GpuProbe& probe;
  const GpuClaim& claim;
};

/// Fills in the record's status, wall time and GPU usage. No process is left when it returns.
void execute(const ExecutionContext& context, RunRecord& record);

}  // namespace laptime
