// `allocator`: device malloc and free.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

void allocator(Case& c) {
  const Group calls = c.idle({IdleReason::kAllocator});
  const Nanos delta = calls.delta();
  if (delta == 0ns) return;
  Cause& cause =
      c.add(CauseKind::kAllocator,
            fmt::format("{} waits on the device's malloc and free: {} -> {} calls per step",
                        c.slow(delta), format_number(calls.a.calls), format_number(calls.b.calls)),
            calls);
  cause.evidence = calls_evidence(call_changes(calls));
  c.claim(cause, calls);
  // Each such call stops the host, which then has to catch up.
  const Group gaps = c.launch_gaps();
  if (!calls.same_calls() && abs(c.open(gaps)) < abs(delta)) c.claim_along(cause, gaps);
}

}  // namespace laptime::rules
