#include "laptime/model/trace/overruns.h"

#include <algorithm>
#include <array>
#include <utility>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr std::size_t kOutlastedKernels = 3;
constexpr double kOverrunFactor = 10;

// The clocks of host and device can be milliseconds apart, so that ordinary work seems to outlast a
// wait for it. Such work is no longer than at other times, and most of it is over by then.
constexpr Nanos kLeastOvershoot = 100us;
constexpr Nanos kLeastOvershootOfOnlyRun = 10ms;
constexpr double kLeastOvershootShare = 1.0 / 3;
constexpr double kTimesLongestOtherRun = 1.5;
// A shorter call may have found nothing to wait for.
constexpr Nanos kShortestWait = 100us;

struct Suspect {
  Work* kernel;
  Nanos next_start;
};

/// The work that outlasts several later kernels of their own stream.
std::vector<Suspect> find_outlasting(Trace& trace) {
  struct Later {
    std::array<Nanos, kOutlastedKernels> earliest_ends{Nanos::max(), Nanos::max(), Nanos::max()};
    Nanos next_start{};
  };
  std::vector<Later> lanes(trace.symbols->lanes.size());
  std::vector<Suspect> suspects;
  for (std::size_t i = trace.work.size(); i-- > 0;) {
    Work& work = trace.work[i];
    Later& later = lanes[index_of(work.lane)];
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
    (suspected[i] ? lengths.suspect : lengths.sound).push_back(length);
    if (!suspected[i]) longest_sound = std::max(longest_sound, length);
  }
  std::map<StringId, double> usual;
  for (const auto& [name, lengths] : by_name) {
    // A kernel that ran once has no usual length; the longest sound kernel stands in for it.
    const double fallback = lengths.suspect.size() > 1 ? *median(lengths.suspect) : longest_sound;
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

/// Whether the call returns only once all earlier work is done. A trace does not say which device
/// it waited for, so there must be only one.
bool awaits_all(const Trace& trace, const Call& call) {
  return trace.devices.size() == 1 &&
         contains_any(trace.text(call.name), {"DeviceSynchronize", "CtxSynchronize"});
}

/// The calls whose return shows that some work had ended, by their ends.
std::vector<const Call*> waits_of(const Trace& trace) {
  std::vector<const Call*> waits;
  for (const Call& call : trace.calls) {
    const bool blocks = call.kind == CallKind::kSync || call.kind == CallKind::kBlockingCopy;
    if (blocks && (call.length() >= kShortestWait || awaits_all(trace, call))) {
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

/// The work that was running when a wait returned, and ran on for long after.
std::vector<Overshoot> find_overshoots(Trace& trace) {
  const std::vector<const Call*> waits = waits_of(trace);
  if (waits.empty()) return {};
  std::vector<Overshoot> found;
  std::vector<const Work*> next(trace.symbols->lanes.size());
  for (std::size_t i = trace.work.size(); i-- > 0;) {
    Work* work = &trace.work[i];
    const Work* later = std::exchange(next[index_of(work->lane)], work);
    if (work->length() < kLeastOvershoot) continue;
    const auto wait = std::ranges::upper_bound(waits, work->start, {}, &Call::end);
    if (wait == waits.end()) continue;
    const Nanos beyond = work->end - (*wait)->end;
    if (beyond >= kLeastOvershoot &&
        to_double(beyond) >= kLeastOvershootShare * to_double(work->length())) {
      found.push_back({work, *wait, later});
    }
  }
  return found;
}

class OvershootJudge {
 public:
  explicit OvershootJudge(const Trace& trace) : trace_(trace) {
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

  [[nodiscard]] bool is_launched_by(const Work* work, const Call& wait) const {
    const auto launch = work == nullptr ? launched_.end() : launched_.find(work->correlation);
    return launch != launched_.end() && launch->second <= wait.start;
  }

  [[nodiscard]] bool is_impossible(const Overshoot& one) const {
    const Work& work = *one.work;
    const Call& wait = *one.wait;
    // If its stream waited for it, the length is true and a clock is off.
    const bool held_stream = is_launched_by(one.next, wait) && one.next->start >= work.end;
    const auto& [longest, other] = lengths_.at(work.name);
    if (!is_launched_by(&work, wait) || held_stream || work.length() < longest) return false;
    const double times_other = to_double(work.length()) / to_double(std::max(other, 1ns));
    if (awaits_all(trace_, wait)) {
      return other == 0ns ? work.end - wait.end >= kLeastOvershootOfOnlyRun
                          : times_other >= kTimesLongestOtherRun;
    }
    return other > 0ns && times_other >= kOverrunFactor && !may_await_other_stream(wait, work.lane);
  }

 private:
  /// A trace does not say which stream or event a call waited for.
  [[nodiscard]] bool may_await_other_stream(const Call& wait, LaneId lane) const {
    const auto end_time = &std::pair<Nanos, LaneId>::first;
    const auto first = std::ranges::lower_bound(ends_, wait.end - wait.length() / 2, {}, end_time);
    const auto last = std::ranges::upper_bound(ends_, wait.end + kLeastOvershoot, {}, end_time);
    return std::any_of(first, last, [&](const auto& end) { return end.second != lane; });
  }

  const Trace& trace_;
  std::map<Correlation, Nanos> launched_;
  std::map<StringId, std::pair<Nanos, Nanos>> lengths_;  // the two longest runs
  std::vector<std::pair<Nanos, LaneId>> ends_;
};

void cut_at_waits(Trace& trace) {
  const std::vector<Overshoot> overshoots = find_overshoots(trace);
  if (overshoots.empty()) return;
  const OvershootJudge judge(trace);
  std::size_t cut = 0;
  for (const Overshoot& one : overshoots) {
    if (!judge.is_impossible(one)) continue;
    one.work->end = one.wait->end;
    if (judge.is_launched_by(one.next, *one.wait)) {
      one.work->end = std::min(one.work->end, one.next->start);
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
