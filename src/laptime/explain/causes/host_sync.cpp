// The cause `host-sync`: the host blocks on the device more often. Each time, the device's queue
// drains, so the cause claims the gaps that follow and the small reads that the host waits for.
#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// Returns the blocking calls whose number changed, but for those that a changed bulk copy
/// explains.
std::vector<CallChange> sync_changes(const Attribution& diff, const LineGroup& syncs) {
  std::vector<CallChange> changes = call_changes(syncs);
  if (diff.select(is_bulk_copy).same_calls()) return changes;
  std::erase_if(changes, [](const CallChange& change) {
    return change.name == "aten::to" || contains_any(change.name, {"copy", "Memcpy"});
  });
  return changes;
}

/// Returns the lines whose time follows from how often the host blocks.
LineGroup sync_effects(const Attribution& diff) {
  // A sync exposes host work that the device used to hide. Stalls whose own durations are within
  // this are taken to be such work.
  constexpr double kSameStallsTolerance = 0.25;
  const LineGroup gaps = diff.launch_gaps();
  const LineGroup small_copies =
      diff.select([](const Line& line) { return is_copy_line(line) && !is_bulk_copy(line); });
  const LineGroup stalls = diff.idle({IdleReason::kHostStall});
  LineGroups effects{&gaps, &small_copies};
  if (is_near(stalls.a.busy, stalls.b.busy, kSameStallsTolerance)) effects.push_back(&stalls);
  return diff.combine(effects);
}

}  // namespace

void host_sync(Attribution& diff) {
  // Less than one more sync in ten steps is no habit of the program's.
  constexpr double kMinMoreSyncsPerStep = 0.1;
  if (!diff.both_see_host()) return;
  const LineGroup syncs = diff.idle({IdleReason::kHostSync});
  const std::vector<CallChange> changes = sync_changes(diff, syncs);
  // Vendors name the same call differently, so only the total counts.
  double more_syncs = 0;
  for (const CallChange& change : changes) more_syncs += change.b - change.a;
  if (std::abs(more_syncs) < kMinMoreSyncsPerStep) return;
  if (is_near(syncs.a.calls, syncs.b.calls, kSimilarCountTolerance)) return;

  const LineGroup effects = sync_effects(diff);
  const Nanos delta = effects.delta();
  if ((delta > 0ns) != (more_syncs > 0)) return;

  // The main call is the one whose number changed most in the direction of the total.
  const CallChange& main = *std::ranges::max_element(
      changes, {}, [&](const CallChange& change) { return (change.b - change.a) * more_syncs; });
  const std::string summary =
      fmt::format("{} blocks in {} {} per step, against {} in {}", diff.slower_name(delta),
                  main.name, count_of(std::max(main.a, main.b), "time"),
                  format_number(std::min(main.a, main.b)), diff.faster_name(delta));
  Cause& cause = diff.add_cause(CauseKind::kHostSync, summary, syncs);
  if (changes.size() > 1) cause.evidence = calls_evidence(changes);
  diff.claim(cause, effects);
}

}  // namespace laptime::rules
