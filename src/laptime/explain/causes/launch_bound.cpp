// The cause `launch-bound`: the host cannot launch fast enough. More launches are good evidence of
// that. Longer gaps between as many launches are weak evidence, and must pass more tests.
#include <fmt/format.h>

#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// Returns whether a change of `delta` in the gaps, with no more launches, is due to the host.
bool is_slower_host(const Attribution& diff, Nanos delta) {
  // Longer kernels cover gaps that the same host leaves. If the device's work moved the other way
  // by this share of the change in gaps, the gaps say nothing of the host.
  constexpr double kMinCoveringShare = 0.5;
  // Hosts vary more from one process to the next than devices do, so a time alone counts only if
  // it is at least this share of the whole change.
  constexpr double kMinShareOfChange = 0.2;
  const auto is_work = [](const Line& line) { return line.key.category != Category::kIdle; };
  const Nanos more_work = total(diff.b, is_work).time - total(diff.a, is_work).time;
  if (same_sign(delta, -more_work) &&
      abs(more_work) >= fraction_of(abs(delta), kMinCoveringShare)) {
    return false;
  }
  return !diff.is_noise(delta) &&
         abs(delta) >= fraction_of(abs(diff.judgement.delta()), kMinShareOfChange);
}

}  // namespace

void launch_bound(Attribution& diff) {
  // Time in the queue is the device's doing, so the host's own gaps must be this share of it all.
  constexpr double kMinHostShare = 0.5;
  if (!diff.both_see_host()) return;
  const LineGroup gaps = diff.launch_gaps();
  const Nanos delta = diff.unclaimed(gaps);
  const Nanos from_host =
      diff.unclaimed(diff.idle({IdleReason::kLaunchBound, IdleReason::kHostSync}));
  if (!same_sign(delta, from_host) || abs(from_host) < fraction_of(abs(delta), kMinHostShare)) {
    return;
  }
  const double launches_a = launches_per_step(diff.a);
  const double launches_b = launches_per_step(diff.b);
  const bool slower_launches_more = !is_near(launches_a, launches_b, kSimilarCountTolerance) &&
                                    (launches_b > launches_a) == (delta > 0ns);
  if (!slower_launches_more && !is_slower_host(diff, delta)) return;

  const std::string& slower = diff.slower_name(delta);
  const std::string launches = count_change_text(launches_a, launches_b) + " launches per step";
  const bool faster_replays_graphs = graph_launches_per_step(diff.slower_job(-delta)) >
                                     graph_launches_per_step(diff.slower_job(delta));
  Cause& cause = diff.add_cause(CauseKind::kLaunchBound, "", gaps);
  if (slower_launches_more && faster_replays_graphs) {
    cause.summary = fmt::format("{} launches one by one what {} replays as a graph: {}", slower,
                                diff.faster_name(delta), launches);
    cause.advice = diff.advice(Tip::kUseGraphs);
  } else if (slower_launches_more) {
    cause.summary = slower + "'s host cannot keep up with more, smaller kernels: " + launches;
  } else {
    cause.summary = slower + "'s host takes longer between launches: " + launches;
    cause.advice = diff.advice(Tip::kCompareHosts);
  }
  diff.claim(cause, gaps);
  // Work that is cut into smaller pieces is what needs the launches.
  const LineGroups pieces = diff.operations(is_split_differently);
  cause.evidence = evidence_of(pieces);
  diff.claim(cause, diff.combine(pieces));
  // The same kernels run a little slower with a gap before each than they do in a graph.
  const LineGroup& replayed = diff.bare_kernels();
  if (faster_replays_graphs &&
      is_near(kernel_calls(replayed.a), kernel_calls(replayed.b), kSimilarCountTolerance) &&
      abs(diff.unclaimed(replayed)) < fraction_of(abs(delta), kMaxSideEffectShare)) {
    diff.claim(cause, replayed);
  }
}

}  // namespace laptime::rules
