// The cause `compile`: compilation, autotuning or module loading in steady steps.
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

void compile(Attribution& diff) {
  // Compiling has larger side effects than other causes. The queue drains meanwhile, and tracing
  // and benchmarking surround the compiler's own spans.
  constexpr double kMaxSurroundingShare = 0.5;
  const LineGroup compiling = diff.idle({IdleReason::kCompile});
  const Nanos delta = compiling.delta();
  if (delta == 0ns) return;
  const std::string summary = diff.slower_name(delta) + " compiles or loads kernels in " +
                              compiling_steps_text(diff.slower_job(delta));
  Cause& cause = diff.add_cause(CauseKind::kCompile, summary, compiling);
  cause.evidence = calls_evidence(call_changes(compiling));
  diff.claim(cause, compiling);
  diff.claim(cause,
             diff.select([](const Line& line) { return line.key.operation == kAutotuning; }));
  const LineGroup surrounding = diff.idle({IdleReason::kLaunchBound, IdleReason::kHostSync,
                                           IdleReason::kHostStall, IdleReason::kAllocator});
  if (abs(diff.unclaimed(surrounding)) < fraction_of(abs(delta), kMaxSurroundingShare)) {
    diff.claim_if_same_sign(cause, surrounding);
  }
}

}  // namespace laptime::rules
