// `copy`: transfers that nothing hides.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

void copy(Case& c) {
  const Group copies =
      c.select([](const Line& line) { return line.key.category == Category::kCopy; });
  const Nanos delta = copies.delta();
  if (delta == 0ns) return;
  std::vector<const Line*> lines = delta > 0ns ? copies.b_lines : copies.a_lines;
  const std::string operation = (*std::ranges::max_element(lines, {}, &Line::time))->key.operation;
  std::erase_if(lines, [&](const Line* line) { return line->key.operation != operation; });
  Line main = merged(lines);
  main.key = (*std::ranges::max_element(lines, {}, &Line::time))->key;

  const bool pageable = main.key.variant == "pageable";
  const std::string rate = rate_text(main);
  Cause& cause =
      c.add(CauseKind::kCopy,
            fmt::format("{} waits for {} per step to be copied {}{}{}", c.slow(delta),
                        main.cost.bytes ? format_bytes(*main.cost.bytes * main.calls) : "data",
                        direction_text(operation), pageable ? " through pageable memory" : "",
                        rate.empty() ? "" : ", at " + rate),
            copies);
  cause.evidence = evidence_of({&copies});
  if (operation != "memcpy_h2d" && operation != "memcpy_d2h") {
    cause.advice = c.advice(Tip::kAvoidDeviceCopies);
  }
  c.claim(cause, copies);
  // A copy that blocks the host also drains the device's queue.
  const Group syncs = c.idle({IdleReason::kHostSync});
  if (syncs.same_calls() || !is_bulk_copy(main)) return;
  c.claim_along(cause, c.launch_gaps());
}

}  // namespace laptime::rules
