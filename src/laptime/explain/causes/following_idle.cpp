// Idle time that follows from a change on the device belongs to that change's cause. This rule adds
// no cause of its own. It shares out the gaps that come with more launches, and those that faster
// kernels no longer hide.
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// Returns the largest of the causes on the device that `accepts` accepts, or null.
Cause* largest_device_cause(Attribution& diff, const std::function<bool(const Cause&)>& accepts) {
  Cause* largest = nullptr;
  for (Cause& cause : diff.causes) {
    if (!changes_device_time(cause.kind) || !accepts(cause)) continue;
    if (largest == nullptr || abs(cause.time) > abs(largest->time)) largest = &cause;
  }
  return largest;
}

/// Returns whether `cause` would keep its sign, and be worth naming, if it also claimed `idle`.
/// Hosts are noisy, so idle time may reduce a change on the device but never explain it away.
bool survives_claiming(const Attribution& diff, const Cause& cause, Nanos idle) {
  if (!same_sign(cause.time, -idle)) return true;
  return abs(idle) < abs(cause.time) && diff.is_significant(cause.time + idle);
}

/// Returns the most that one more launch is believed to cost the host, in nanoseconds.
double max_launch_cost(const Attribution& diff, const LineGroup& gaps) {
  // A launch and the framework's work around it take some tens of microseconds at most.
  constexpr double kMaxLaunchCostNs = 100e3;
  // On a host whose launches cost more than that, a new one may cost this many times their mean.
  constexpr double kMaxMultipleOfMean = 4;
  const double launches = launches_per_step(diff.slower_job(gaps.delta()));
  return std::max(kMaxLaunchCostNs, kMaxMultipleOfMean * to_double(gaps.slower().time) / launches);
}

/// Gaps grow with the number of kernels that must be launched. So each cause that adds or removes
/// kernels claims their share of the change in gaps.
void share_gaps_by_launches(Attribution& diff) {
  // The kernels of a cause below this share of the largest are taken as side effects of that one.
  constexpr double kMinShareOfLargest = 0.1;
  // A change of more than this share of all launches is evidence in itself, whichever way the
  // kernels' time went.
  constexpr double kManyLaunchesShare = 0.5;
  const double launches_a = launches_per_step(diff.a);
  const double launches_b = launches_per_step(diff.b);
  const double more_launches = launches_b - launches_a;
  const LineGroup gaps = diff.launch_gaps();
  const double gap_change = to_double(diff.unclaimed(gaps));
  Cause* largest = largest_device_cause(diff, [](const Cause&) { return true; });
  if (gap_change * more_launches <= 0 || largest == nullptr) return;

  // These are listed before any claim, since claims change the causes' times.
  std::vector<std::pair<Cause*, double>> kernels_by_cause;
  for (Cause& cause : diff.causes) {
    if (!changes_device_time(cause.kind) || cause.more_kernels * gap_change <= 0) continue;
    Cause* owner = &cause;
    if (abs(cause.time) < fraction_of(abs(largest->time), kMinShareOfLargest)) owner = largest;
    kernels_by_cause.emplace_back(owner, cause.more_kernels);
  }
  const double launch_cost = max_launch_cost(diff, gaps);
  for (const auto& [cause, more_kernels] : kernels_by_cause) {
    const double unclaimed = to_double(diff.unclaimed(gaps));
    if (unclaimed * gap_change <= 0) continue;
    const double due = std::min(std::abs(gap_change) * more_kernels / more_launches,
                                std::abs(more_kernels) * launch_cost);
    const bool are_many =
        std::abs(more_kernels) > kManyLaunchesShare * std::min(launches_a, launches_b);
    if (are_many || survives_claiming(diff, *cause, to_nanos(std::copysign(due, gap_change)))) {
      diff.claim(*cause, gaps, due / std::abs(unclaimed));
    }
  }
}

/// Slower kernels hide host time that faster ones expose, though the host does the same. So the
/// largest cause that went the other way claims the change in `idle`.
void claim_hidden_idle(Attribution& diff, const LineGroup& idle) {
  const Nanos change = diff.unclaimed(idle);
  Cause* hiding = largest_device_cause(diff, [&](const Cause& cause) {
    return same_sign(cause.time, -change) && survives_claiming(diff, cause, change);
  });
  if (hiding != nullptr) diff.claim(*hiding, idle);
}

}  // namespace

void following_idle(Attribution& diff) {
  // Stalls whose own durations are within this are the same host work, more or less well hidden.
  constexpr double kSameStallsTolerance = 0.1;
  // If only one run replays a graph, that explains the gaps, as the rule `launch_bound` will say.
  if ((graph_launches_per_step(diff.a) > 0) != (graph_launches_per_step(diff.b) > 0)) return;
  share_gaps_by_launches(diff);
  claim_hidden_idle(diff, diff.launch_gaps());
  const LineGroup stalls = diff.idle({IdleReason::kHostStall});
  if (is_near(stalls.a.busy, stalls.b.busy, kSameStallsTolerance)) claim_hidden_idle(diff, stalls);
}

}  // namespace laptime::rules
