// The cause `copy`: memory copies that no compute hides.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// Merges the copies that go in the same direction as the longest of `lines`, under its key.
Line main_copy(std::vector<const Line*> lines) {
  const LineKey key = (*std::ranges::max_element(lines, {}, &Line::time))->key;
  std::erase_if(lines, [&](const Line* line) { return line->key.operation != key.operation; });
  Line main = merged(lines);
  main.key = key;
  return main;
}

std::string copy_summary(const std::string& run, const Line& main) {
  std::string amount = "data";
  if (main.cost.bytes) amount = format_bytes(*main.cost.bytes * main.calls);
  std::string summary = fmt::format("{} waits for {} per step to be copied {}", run, amount,
                                    direction_text(main.key.operation));
  if (main.key.variant == "pageable") summary += " through pageable memory";
  if (const std::string rate = rate_text(main); !rate.empty()) summary += ", at " + rate;
  return summary;
}

}  // namespace

void copy(Attribution& diff) {
  const LineGroup copies = diff.select(is_copy_line);
  const Nanos delta = copies.delta();
  if (delta == 0ns) return;
  const Line main = main_copy(copies.slower_lines());
  Cause& cause =
      diff.add_cause(CauseKind::kCopy, copy_summary(diff.slower_name(delta), main), copies);
  cause.evidence = evidence_of({&copies});
  if (!is_host_transfer(main.key.operation)) cause.advice = diff.advice(Tip::kAvoidDeviceCopies);
  diff.claim(cause, copies);
  // A copy that blocks the host also drains the device's queue.
  const LineGroup syncs = diff.idle({IdleReason::kHostSync});
  if (!syncs.same_calls() && is_bulk_copy(main)) diff.claim_if_same_sign(cause, diff.launch_gaps());
}

}  // namespace laptime::rules
