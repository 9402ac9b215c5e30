// `launch-bound`: the host cannot launch fast enough.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

void launch_bound(Case& c) {
  if (!sees_host(c.a) || !sees_host(c.b)) return;
  const Group gaps = c.launch_gaps();
  const Nanos delta = c.open(gaps);
  const Nanos from_host = c.open(c.idle({IdleReason::kLaunchBound, IdleReason::kHostSync}));
  // Time in the queue alone is the device's doing.
  if (!same_sign(delta, from_host) || abs(from_host) < abs(delta) / 2) return;
  const double a = mean_over_ranks(c.a, &RankProfile::launches);
  const double b = mean_over_ranks(c.b, &RankProfile::launches);
  const bool more_launches = !is_near(a, b, 0.1) && (b > a) == (delta > 0ns);
  // Longer kernels cover gaps that the same host leaves, which says nothing of the host.
  const auto is_work = [](const Line& line) { return line.key.category != Category::kIdle; };
  const Nanos work = total(c.b, is_work).time - total(c.a, is_work).time;
  if (!more_launches && same_sign(delta, -work) && abs(delta) / 2 <= abs(work)) return;
  // Hosts vary more from one process to the next than devices do, so a bare time must matter.
  if (!more_launches && (c.is_noise(delta) || abs(delta) < abs(c.judgement.delta()) / 5)) return;

  const std::string& slow = c.slow(delta);
  const std::string& fast = c.fast(delta);
  const std::string launches =
      fmt::format("{} -> {} launches per step", format_number(a), format_number(b));
  const bool graph_in_fast = mean_over_ranks(c.slow_job(-delta), &RankProfile::graph_launches) >
                             mean_over_ranks(c.slow_job(delta), &RankProfile::graph_launches);
  Cause& cause = c.add(CauseKind::kLaunchBound, "", gaps);
  if (more_launches && graph_in_fast) {
    cause.summary =
        fmt::format("{} launches one by one what {} replays as a graph: {}", slow, fast, launches);
    cause.advice = c.advice(Tip::kUseGraphs);
  } else if (more_launches) {
    cause.summary =
        fmt::format("{}'s host cannot keep up with more, smaller kernels: {}", slow, launches);
  } else {
    cause.summary = fmt::format("{}'s host takes longer between launches: {}", slow, launches);
    cause.advice = c.advice(Tip::kCompareHosts);
  }
  c.claim(cause, gaps);
  const Groups pieces = c.operations(is_split);
  cause.evidence = evidence_of(pieces);
  c.claim(cause, c.combine(pieces));
  // The same kernels run a little slower with a gap before each.
  const Group& replayed = c.unnamed();
  if (graph_in_fast && is_near(kernel_calls(replayed.a), kernel_calls(replayed.b), 0.1) &&
      abs(c.open(replayed)) < abs(delta) / 4) {
    c.claim(cause, replayed);
  }
}

}  // namespace laptime::rules
