// The cause `allocator`: the device waits while the host allocates and frees its memory.
#include <fmt/format.h>

#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

void allocator(Attribution& diff) {
  const LineGroup waits = diff.idle({IdleReason::kAllocator});
  const Nanos delta = waits.delta();
  if (delta == 0ns) return;
  const std::string summary =
      fmt::format("{} waits on the device's malloc and free: {} calls per step",
                  diff.slower_name(delta), count_change_text(waits.a.calls, waits.b.calls));
  Cause& cause = diff.add_cause(CauseKind::kAllocator, summary, waits);
  cause.evidence = calls_evidence(call_changes(waits));
  diff.claim(cause, waits);
  // Each such call stops the host, which then has to catch up.
  const LineGroup gaps = diff.launch_gaps();
  if (!waits.same_calls() && abs(diff.unclaimed(gaps)) < abs(delta)) {
    diff.claim_if_same_sign(cause, gaps);
  }
}

}  // namespace laptime::rules
