// Idle time that follows from a cause belongs to it.
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

// The most that one more launch is believed to cost the host, unless the others cost more.
constexpr double kDearestLaunchNs = 100e3;

bool changes_device_time(const Cause& cause) {
  return cause.kind <= CauseKind::kCommunication;
}

/// The change on the device that is the largest of those that `fits` accepts; or null.
Cause* largest(Case& c, auto&& fits) {
  Cause* found = nullptr;
  for (Cause& cause : c.causes) {
    if (!changes_device_time(cause) || !fits(cause)) continue;
    if (found == nullptr || abs(cause.time) > abs(found->time)) found = &cause;
  }
  return found;
}

/// Hosts are noisy, so idle time may temper a change on the device but never explain it away.
bool keeps_standing(const Case& c, const Cause& cause, Nanos idle) {
  return !same_sign(cause.time, -idle) ||
         (abs(idle) < abs(cause.time) && c.is_significant(cause.time + idle));
}

/// Gaps grow with the number of kernels that must be launched.
void share_by_launches(Case& c) {
  const double more_launches =
      mean_over_ranks(c.b, &RankProfile::launches) - mean_over_ranks(c.a, &RankProfile::launches);
  const Group gaps = c.launch_gaps();
  const double change = to_double(c.open(gaps));
  Cause* main = largest(c, [](const Cause&) { return true; });
  if (change * more_launches <= 0 || main == nullptr) return;
  const double launches = mean_over_ranks(c.slow_job(gaps.delta()), &RankProfile::launches);
  const double dearest = std::max(kDearestLaunchNs, 4 * to_double(gaps.slower().time) / launches);
  // A few slight kernels that come or go beside a large change are its side effects.
  std::vector<std::pair<Cause*, double>> kernels;
  for (Cause& cause : c.causes) {
    if (!changes_device_time(cause) || cause.more_kernels * change <= 0) continue;
    kernels.emplace_back(abs(cause.time) < abs(main->time) / 10 ? main : &cause,
                         cause.more_kernels);
  }
  for (const auto& [cause, more] : kernels) {
    const double open = to_double(c.open(gaps));
    const double due = std::min(std::abs(change) * more / more_launches, std::abs(more) * dearest);
    // Many more launches are evidence in themselves, whichever way the kernels' time went.
    const bool many = std::abs(more) > std::min(mean_over_ranks(c.a, &RankProfile::launches),
                                                mean_over_ranks(c.b, &RankProfile::launches)) /
                                           2;
    if (open * change > 0 &&
        (many || keeps_standing(c, *cause, to_nanos(std::copysign(due, change))))) {
      c.claim(*cause, gaps, due / std::abs(open));
    }
  }
}

/// Slower kernels hide host time that faster ones lay bare, though the host does the same.
void offset_by_hiding(Case& c, const Group& idle) {
  const Nanos change = c.open(idle);
  const auto could_hide = [&](const Cause& cause) {
    return same_sign(cause.time, -change) && keeps_standing(c, cause, change);
  };
  if (Cause* cause = largest(c, could_hide)) c.claim(*cause, idle);
}

}  // namespace

void following_idle(Case& c) {
  if ((mean_over_ranks(c.a, &RankProfile::graph_launches) > 0) !=
      (mean_over_ranks(c.b, &RankProfile::graph_launches) > 0)) {
    return;  // the graph explains the gaps
  }
  share_by_launches(c);
  offset_by_hiding(c, c.launch_gaps());
  const Group stalls = c.idle({IdleReason::kHostStall});
  if (is_near(to_double(stalls.a.busy), to_double(stalls.b.busy), 0.1)) offset_by_hiding(c, stalls);
}

}  // namespace laptime::rules
