// Profilers sometimes record an end that is far too late for a kernel, a copy or a memset. Two
// signs show that such an end is impossible:
//
// 1. The work outlasts several later kernels of its own stream, which runs its work in order.
// 2. The host waited for the device, and that wait returned long before the recorded end.
//
// Overlapping launches and skewed clocks can give either sign too, so the work must also be far
// longer than its other calls.
#include "laptime/model/trace/overruns.h"

#include <algorithm>
#include <array>
#include <utility>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

/// A kernel may really overlap the next one or two on its stream, but not this many.
constexpr std::size_t kOutlastedKernels = 3;
/// Calls of one kernel vary with their shapes, so only so many times the usual length is suspect.
constexpr double kOverrunFactor = 10;

// The clocks of host and device can be milliseconds apart, so that ordinary work seems to outlast a
// wait for it. Such work is no longer than at other times, and most of it is over by then. The next
// four thresholds tell the two apart.

/// How long after the wait's return the work must end.
constexpr Nanos kMinOvershoot = 100us;
/// The same for work that ran only once. With no other call to go by, it must exceed any skew.
constexpr Nanos kMinOvershootOfOnlyCall = 10ms;
/// How much of the work must lie after the wait's return.
constexpr double kMinOvershootShare = 1.0 / 3;
/// How many times longer than its next longest call the work must be, if the wait was for all work.
constexpr double kMinFactorOverOtherCalls = 1.5;

/// A shorter call may have found nothing to wait for.
constexpr Nanos kMinWait = 100us;

struct Suspect {
  Work* kernel;
  Nanos next_start;
};

/// Returns the work that outlasts several later kernels of its own stream.
std::vector<Suspect> find_outlasting(Trace& trace) {
  struct LaterWork {
    std::array<Nanos, kOutlastedKernels> earliest_ends{Nanos::max(), Nanos::max(), Nanos::max()};
    Nanos next_start{};
  };
  std::vector<LaterWork> lanes(trace.symbols->lanes.size());
  std::vector<Suspect> suspects;
  for (std::size_t i = trace.work.size(); i-- > 0;) {
    Work& work = trace.work[i];
    LaterWork& later = lanes[index_of(work.lane)];
    Nanos& third = later.earliest_ends.back();
    if (third < work.end) suspects.push_back({&work, later.next_start});
    if (work.kind == WorkKind::kKernel) {
      third = std::min(third, work.end);
      std::ranges::sort(later.earliest_ends);
    }
    later.next_start = work.start;
  }
  return suspects;
}

/// Cuts the work that shows the first sign, at the start of the next work on its stream.
void cut_at_later_work(Trace& trace) {
  const std::vector<Suspect> suspects = find_outlasting(trace);
  if (suspects.empty()) return;
  std::vector<bool> suspected(trace.work.size());
  for (const Suspect& s : suspects) {
    suspected[static_cast<std::size_t>(s.kernel - trace.work.data())] = true;
  }
  struct Lengths {
    std::vector<double> sound;
    std::vector<double> suspect;
  };
  std::map<StringId, Lengths> by_name;
  double longest_sound = 0;
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const double length = to_double(trace.work[i].length());
    Lengths& lengths = by_name[trace.work[i].name];
    if (suspected[i]) {
      lengths.suspect.push_back(length);
    } else {
      lengths.sound.push_back(length);
      longest_sound = std::max(longest_sound, length);
    }
  }
  std::map<StringId, double> usual;
  for (const auto& [name, lengths] : by_name) {
    // A kernel that ran once has no usual length; the longest sound kernel stands in for it.
    double fallback = longest_sound;
    if (lengths.suspect.size() > 1) fallback = median(lengths.suspect).value();
    usual[name] = median(lengths.sound).value_or(fallback);
  }
  std::size_t cut = 0;
  for (const auto& [kernel, next_start] : suspects) {
    if (to_double(kernel->length()) < kOverrunFactor * usual[kernel->name]) continue;
    kernel->end = next_start;
    ++cut;
  }
  if (cut == 0) return;
  trace.warnings.push_back({"stream-overrun", "cut " + count_of(cut, "device event") +
                                                  " with an impossible end time at the start of "
                                                  "the next on the same stream"});
}

/// Returns whether the call returns only once all earlier work is done. A trace does not say which
/// device it waited for, so there must be only one.
bool awaits_all(const Trace& trace, const Call& call) {
  return trace.devices.size() == 1 &&
         contains_any(trace.text(call.name), {"DeviceSynchronize", "CtxSynchronize"});
}

/// Returns the calls whose return shows that some work had ended, sorted by their ends.
std::vector<const Call*> waits_of(const Trace& trace) {
  std::vector<const Call*> waits;
  for (const Call& call : trace.calls) {
    const bool blocks = call.kind == CallKind::kSync || call.kind == CallKind::kBlockingCopy;
    if (blocks && (call.length() >= kMinWait || awaits_all(trace, call))) {
      waits.push_back(&call);
    }
  }
  std::ranges::sort(waits, {}, &Call::end);
  return waits;
}

struct Overshoot {
  Work* work;
  const Call* wait;
  const Work* next;  // on its stream, or null
};

/// Returns the work that was running when a wait returned, and ran on for long after.
std::vector<Overshoot> find_overshoots(Trace& trace) {
  const std::vector<const Call*> waits = waits_of(trace);
  if (waits.empty()) return {};
  std::vector<Overshoot> found;
  std::vector<const Work*> next(trace.symbols->lanes.size());
  for (std::size_t i = trace.work.size(); i-- > 0;) {
    Work* work = &trace.work[i];
    const Work* later = std::exchange(next[index_of(work->lane)], work);
    if (work->length() < kMinOvershoot) continue;
    const auto wait = std::ranges::upper_bound(waits, work->start, {}, &Call::end);
    if (wait == waits.end()) continue;
    const Nanos beyond = work->end - (*wait)->end;
    if (beyond >= kMinOvershoot &&
        to_double(beyond) >= kMinOvershootShare * to_double(work->length())) {
      found.push_back({work, *wait, later});
    }
  }
  return found;
}

/// Decides whether an overshoot is impossible, or may only be a skew between the clocks.
class OvershootChecker {
 public:
  explicit OvershootChecker(const Trace& trace) : trace_(trace) {
    for (const Call& call : trace.calls) launched_.try_emplace(call.correlation, call.start);
    launched_.erase(Correlation::kNone);
    for (const Work& work : trace.work) {
      auto& [longest, second] = lengths_[work.name];
      second = std::max(second, std::min(longest, work.length()));
      longest = std::max(longest, work.length());
      ends_.emplace_back(work.end, work.lane);
    }
    std::ranges::sort(ends_);
  }

  /// Returns whether `work`, which may be null, was launched before `wait` began.
  [[nodiscard]] bool is_launched_before(const Work* work, const Call& wait) const {
    if (work == nullptr) return false;
    const auto launch = launched_.find(work->correlation);
    return launch != launched_.end() && launch->second <= wait.start;
  }

  [[nodiscard]] bool is_impossible(const Overshoot& overshoot) const {
    const Work& work = *overshoot.work;
    const Call& wait = *overshoot.wait;
    // If its stream waited for it, the length is true and a clock is off.
    const bool stream_waited =
        is_launched_before(overshoot.next, wait) && overshoot.next->start >= work.end;
    const auto& [longest, other] = lengths_.at(work.name);
    if (!is_launched_before(&work, wait) || stream_waited || work.length() < longest) return false;
    const double times_other = to_double(work.length()) / to_double(std::max(other, 1ns));
    if (awaits_all(trace_, wait)) {
      if (other == 0ns) return work.end - wait.end >= kMinOvershootOfOnlyCall;
      return times_other >= kMinFactorOverOtherCalls;
    }
    return other > 0ns && times_other >= kOverrunFactor && !may_await_other_stream(wait, work.lane);
  }

 private:
  /// Returns whether work on another stream ended late in the wait. A trace does not say which
  /// stream or event a call waited for, so it may have been that work.
  [[nodiscard]] bool may_await_other_stream(const Call& wait, LaneId lane) const {
    const auto end_time = &std::pair<Nanos, LaneId>::first;
    const auto first = std::ranges::lower_bound(ends_, wait.end - wait.length() / 2, {}, end_time);
    const auto last = std::ranges::upper_bound(ends_, wait.end + kMinOvershoot, {}, end_time);
    return std::any_of(first, last, [&](const auto& end) { return end.second != lane; });
  }

  const Trace& trace_;
  std::map<Correlation, Nanos> launched_;
  std::map<StringId, std::pair<Nanos, Nanos>> lengths_;  // the two longest calls of each name
  std::vector<std::pair<Nanos, LaneId>> ends_;
};

/// Cuts the work that shows the second sign, where the wait returned.
void cut_at_waits(Trace& trace) {
  const std::vector<Overshoot> overshoots = find_overshoots(trace);
  if (overshoots.empty()) return;
  const OvershootChecker checker(trace);
  std::size_t cut = 0;
  for (const Overshoot& overshoot : overshoots) {
    if (!checker.is_impossible(overshoot)) continue;
    overshoot.work->end = overshoot.wait->end;
    if (checker.is_launched_before(overshoot.next, *overshoot.wait)) {
      overshoot.work->end = std::min(overshoot.work->end, overshoot.next->start);
    }
    ++cut;
  }
  if (cut == 0) return;
  trace.warnings.push_back({"stream-overrun", "cut " + count_of(cut, "device event") +
                                                  " with an impossible end time where the host saw "
                                                  "the device finish"});
}

}  // namespace

void cut_overruns(Trace& trace) {
  cut_at_later_work(trace);
  cut_at_waits(trace);
}

}  // namespace laptime
