// Idle time that follows from a cause belongs to it.
#include "laptime/diff/causes/rules.h"

namespace laptime::rules {
namespace {

// The most that one more launch is believed to cost the host, with Python stacks being traced.
constexpr double kDearestLaunchNs = 100e3;

bool changes_device_time(const Cause& cause) {
  return cause.kind <= CauseKind::kCopy;
}

/// Gaps grow with the number of kernels that must be launched.
void share_by_launches(Case& c) {
  const double more_launches =
      mean_over_ranks(c.b, &RankProfile::launches) - mean_over_ranks(c.a, &RankProfile::launches);
  const Group gaps = c.launch_gaps();
  const double change = to_double(c.open(gaps));
  if (change * more_launches <= 0) return;
  for (Cause& cause : c.causes) {
    const double open = to_double(c.open(gaps));
    if (!changes_device_time(cause) || cause.more_kernels * change <= 0 || open * change <= 0)
      continue;
    const double due = std::min(std::abs(change) * cause.more_kernels / more_launches,
                                std::abs(cause.more_kernels) * kDearestLaunchNs);
    c.claim(cause, gaps, due / std::abs(open));
  }
}

/// Slower kernels hide host time that faster ones lay bare, though the host does the same.
void offset_by_hiding(Case& c, const Group& idle) {
  const Nanos change = c.open(idle);
  Cause* largest = nullptr;
  for (Cause& cause : c.causes) {
    const bool could_hide = changes_device_time(cause) && same_sign(cause.time, -change) &&
                            abs(cause.time) >= abs(change);
    if (could_hide && (largest == nullptr || abs(cause.time) > abs(largest->time)))
      largest = &cause;
  }
  if (largest != nullptr) c.claim(*largest, idle);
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
