// `host-sync`: the host blocks on the device more often.
#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

std::vector<CallChange> call_changes(const Group& idle) {
  std::map<std::string, CallChange> by_name;
  for (const Part& part : idle.a.operators) by_name[part.name].a = part.calls;
  for (const Part& part : idle.b.operators) by_name[part.name].b = part.calls;
  std::vector<CallChange> changes;
  for (const auto& [name, change] : by_name) {
    if (!is_near(change.a, change.b, 0.1)) changes.push_back({name, change.a, change.b});
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const CallChange& x) { return std::abs(x.b - x.a); });
  return changes;
}

std::vector<Evidence> calls_evidence(const std::vector<CallChange>& changes) {
  std::vector<Evidence> texts;
  texts.reserve(changes.size());
  for (const auto& [name, a, b] : changes) {
    texts.push_back({name, format_number(a) + " -> " + format_number(b) + " calls per step"});
  }
  return texts;
}

void host_sync(Case& c) {
  if (!sees_host(c.a) || !sees_host(c.b)) return;
  const Group syncs = c.idle({IdleReason::kHostSync});
  std::vector<CallChange> changes = call_changes(syncs);
  if (!c.select(is_bulk_copy).same_calls()) {
    // The wait for a large copy is the copy's doing.
    std::erase_if(changes, [](const CallChange& x) {
      return x.name == "aten::to" || contains_any(x.name, {"copy", "Memcpy"});
    });
  }
  double more = 0;  // vendors name the same call differently, so only the total counts
  for (const CallChange& change : changes) more += change.b - change.a;
  if (std::abs(more) < 0.1 || is_near(syncs.a.calls, syncs.b.calls, 0.1)) return;

  // Host work that the device used to hide is laid bare by a sync before it.
  const Group stalls = c.idle({IdleReason::kHostStall});
  const bool same_stalls = is_near(to_double(stalls.a.busy), to_double(stalls.b.busy), 0.25);
  const Group gaps = c.launch_gaps();
  const Group reads = c.select(
      [](const Line& line) { return line.key.category == Category::kCopy && !is_bulk_copy(line); });
  const Group none;
  const Group effects = c.combine({&gaps, &reads, same_stalls ? &stalls : &none});
  if ((effects.delta() > 0ns) != (more > 0)) return;

  const CallChange& most = *std::ranges::max_element(
      changes, {}, [&](const CallChange& x) { return (x.b - x.a) * more; });
  Cause& cause =
      c.add(CauseKind::kHostSync,
            fmt::format("{} blocks in {} {} per step, against {} in {}", c.slow(effects.delta()),
                        most.name, count_of(std::max(most.a, most.b), "time"),
                        format_number(std::min(most.a, most.b)), c.fast(effects.delta())),
            syncs);
  if (changes.size() > 1) cause.evidence = calls_evidence(changes);
  c.claim(cause, effects);
}

}  // namespace laptime::rules
