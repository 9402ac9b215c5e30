// `recompute`: forward operators run again inside backward.
#include <fmt/format.h>

#include <set>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

void recompute(Case& c) {
  const Group again =
      c.select([](const Line& line) { return line.key.phase == Phase::kRecompute; });
  if (again.same_calls()) return;
  // Gradients of gradients record operators in backward too, but not the forward pass's own.
  const bool b_more = again.b.calls > again.a.calls;
  const std::vector<const Line*>& lines = b_more ? again.b_lines : again.a_lines;
  const Job& job = b_more ? c.b : c.a;
  std::set<Signature> forward;
  for (const Line& line : job.ledger.lines) {
    if (line.key.phase == Phase::kForward) forward.insert(line.key);
  }
  Nanos repeated{};
  for (const Line* line : lines) {
    if (forward.contains(line->key)) repeated += line->time;
  }
  if (!job.stage && repeated < (b_more ? again.b : again.a).time * 3 / 4) return;

  Cause& cause =
      c.add(CauseKind::kRecompute,
            fmt::format("{} repeats forward work inside backward: {} -> {} operators per step",
                        b_more ? c.names.b : c.names.a, format_number(again.a.calls),
                        format_number(again.b.calls)),
            again);
  cause.evidence = evidence_of({&again});
  c.claim(cause, again);
}

}  // namespace laptime::rules
