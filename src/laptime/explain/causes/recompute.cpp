// The cause `recompute`: forward operators run again inside the backward pass.
#include <fmt/format.h>

#include <set>

#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// Returns whether `lines`, which are forward operators inside the job's backward pass, repeat its
/// forward pass. Gradients of gradients record such operators too, but with other signatures.
bool repeats_forward_pass(const Job& job, const std::vector<const Line*>& lines) {
  // Not all of the time need match, since saving and restoring state adds operators of its own.
  constexpr double kMinRepeatedShare = 0.75;
  if (job.stage) return true;  // the forward pass may lie outside the stage
  std::set<Signature> forward;
  for (const Line& line : job.ledger.lines) {
    if (line.key.phase == Phase::kForward) forward.insert(line.key);
  }
  Nanos all{};
  Nanos repeated{};
  for (const Line* line : lines) {
    all += line->time;
    if (forward.contains(line->key)) repeated += line->time;
  }
  return repeated >= fraction_of(all, kMinRepeatedShare);
}

}  // namespace

void recompute(Attribution& diff) {
  const LineGroup recomputed =
      diff.select([](const Line& line) { return line.key.phase == Phase::kRecompute; });
  if (recomputed.same_calls()) return;
  const bool b_has_more = recomputed.b.calls > recomputed.a.calls;
  if (b_has_more && !repeats_forward_pass(diff.b, recomputed.b_lines)) return;
  if (!b_has_more && !repeats_forward_pass(diff.a, recomputed.a_lines)) return;

  const std::string summary =
      fmt::format("{} repeats forward work inside backward: {} operators per step",
                  diff.name(b_has_more), count_change_text(recomputed.a.calls, recomputed.b.calls));
  Cause& cause = diff.add_cause(CauseKind::kRecompute, summary, recomputed);
  cause.evidence = evidence_of({&recomputed});
  diff.claim(cause, recomputed);
}

}  // namespace laptime::rules
