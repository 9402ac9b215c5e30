// `compile`: compilation, autotuning or module loading in steady steps.
#include <fmt/format.h>

#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

void compile(Case& c) {
  const Group compiling = c.idle({IdleReason::kCompile});
  const Nanos delta = compiling.delta();
  if (delta == 0ns) return;
  Cause& cause = c.add(CauseKind::kCompile,
                       fmt::format("{} compiles or loads kernels in {}", c.slow(delta),
                                   compiling_steps(c.slow_job(delta))),
                       compiling);
  cause.evidence = calls_evidence(call_changes(compiling));
  c.claim(cause, compiling);
  c.claim(cause, c.select([](const Line& line) { return line.key.operation == kAutotuning; }));
  // The queue drains meanwhile, and tracing and benchmarking surround the compiler's own spans.
  const Group around = c.idle({IdleReason::kLaunchBound, IdleReason::kHostSync,
                               IdleReason::kHostStall, IdleReason::kAllocator});
  if (abs(c.open(around)) < abs(delta) / 2) c.claim_along(cause, around);
}

}  // namespace laptime::rules
