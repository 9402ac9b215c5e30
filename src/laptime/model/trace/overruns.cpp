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
#include <numeric>
#include <utility>

#include "laptime/base/table_index.h"
#include "laptime/base/table_sort.h"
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
  Row row;
  Nanos next_start;
};

/// Returns the work that outlasts several later kernels of its own stream, the last first.
PagedTable<Suspect> find_outlasting(const Trace& trace) {
  struct LaterWork {
    std::array<Nanos, kOutlastedKernels> earliest_ends{Nanos::max(), Nanos::max(), Nanos::max()};
    Nanos next_start{};
  };
  std::vector<LaterWork> lanes(trace.symbols->lanes.size());
  PagedTable<Suspect> suspects(trace.pager());
  for (auto row = static_cast<Row>(trace.work.size()); row-- > 0;) {
    const Work work = trace.work[row];
    LaterWork& later = lanes[index_of(work.lane)];
    Nanos& third = later.earliest_ends.back();
    if (third < work.end) suspects.push_back({row, later.next_start});
    if (work.kind == WorkKind::kKernel) {
      third = std::min(third, work.end);
      std::ranges::sort(later.earliest_ends);
    }
    later.next_start = work.start;
  }
  return suspects;
}

/// Returns the usual length of each kernel that has a suspect call.
std::map<StringId, double> usual_lengths(const Trace& trace, const PagedTable<Suspect>& suspects) {
  struct Length {
    StringId name;
    bool is_suspect;
    Nanos::rep length;
  };
  std::map<StringId, double> usual;
  for (const Suspect& suspect : suspects) usual[trace.work[suspect.row].name];
  PagedTable<Length> lengths(trace.pager());
  Nanos longest_sound{};
  std::size_t suspects_left = suspects.size();
  for (Row row = 0; row < trace.work.size(); ++row) {
    const Work work = trace.work[row];
    const bool is_suspect = suspects_left > 0 && suspects[suspects_left - 1].row == row;
    if (is_suspect) {
      --suspects_left;
    } else {
      longest_sound = std::max(longest_sound, work.length());
    }
    if (usual.contains(work.name)) {
      lengths.push_back({work.name, is_suspect, work.length().count()});
    }
  }
  stable_sort_by(
      lengths, [](const Length& one) { return std::tuple(one.name, one.is_suspect, one.length); });

  const auto kind = [](const Length& one) { return std::pair(one.name, one.is_suspect); };
  for (auto& [name, length] : usual) {
    // These are its sound calls if it has any, and otherwise its suspect ones.
    const std::size_t first = lower_bound_near(lengths, 0, name, &Length::name);
    const std::size_t end = upper_bound_near(lengths, first, kind(lengths[first]), kind);
    const Length lower = lengths[(first + end - 1) / 2];
    const Length upper = lengths[(first + end) / 2];
    length = std::midpoint(static_cast<double>(lower.length), static_cast<double>(upper.length));
    // A kernel that ran once has no usual length; the longest sound kernel stands in for it.
    if (lengths[first].is_suspect && end - first == 1) length = to_double(longest_sound);
  }
  return usual;
}

/// Cuts the work that shows the first sign, at the start of the next work on its stream.
void cut_at_later_work(Trace& trace) {
  const PagedTable<Suspect> suspects = find_outlasting(trace);
  if (suspects.empty()) return;
  const std::map<StringId, double> usual = usual_lengths(trace, suspects);
  std::size_t cut = 0;
  for (const auto& [row, next_start] : suspects) {
    const Work work = trace.work[row];
    if (to_double(work.length()) < kOverrunFactor * usual.at(work.name)) continue;
    trace.work.edit(row).end = next_start;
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
PagedTable<Call> waits_of(const Trace& trace) {
  PagedTable<Call> waits(trace.pager());
  for (const Call& call : trace.calls) {
    const bool blocks = call.kind == CallKind::kSync || call.kind == CallKind::kBlockingCopy;
    if (blocks && (call.length() >= kMinWait || awaits_all(trace, call))) {
      waits.push_back(call);
    }
  }
  stable_sort_by(waits, &Call::end);
  return waits;
}

struct Overshoot {
  Row work;
  Row next;  // on its stream, or kNoRow
  Call wait;
};

/// Returns the work that was running when a wait returned, and ran on for long after.
PagedTable<Overshoot> find_overshoots(const Trace& trace) {
  const PagedTable<Call> waits = waits_of(trace);
  PagedTable<Overshoot> found(trace.pager());
  if (waits.empty()) return found;
  std::vector<Row> next(trace.symbols->lanes.size(), kNoRow);
  std::size_t wait = waits.size();
  for (auto row = static_cast<Row>(trace.work.size()); row-- > 0;) {
    const Work work = trace.work[row];
    const Row later = std::exchange(next[index_of(work.lane)], row);
    if (work.length() < kMinOvershoot) continue;
    wait = upper_bound_near(waits, wait, work.start, &Call::end);
    if (wait == waits.size()) continue;
    const Nanos beyond = work.end - waits[wait].end;
    if (beyond >= kMinOvershoot &&
        to_double(beyond) >= kMinOvershootShare * to_double(work.length())) {
      found.push_back({row, later, waits[wait]});
    }
  }
  return found;
}

/// Decides whether an overshoot is impossible, or may only be a skew between the clocks.
class OvershootChecker {
 public:
  explicit OvershootChecker(const Trace& trace)
      : trace_(trace), launched_(trace.pager()), ends_(trace.pager()) {
    for (const Call& call : trace.calls) {
      if (call.correlation != Correlation::kNone) launched_.add(call.correlation, call.start);
    }
    for (const Work& work : trace.work) {
      auto& [longest, second] = lengths_[work.name];
      second = std::max(second, std::min(longest, work.length()));
      longest = std::max(longest, work.length());
      ends_.push_back({work.end, work.lane});
    }
    stable_sort_by(ends_, &WorkEnd::time);
  }

  /// Returns whether `work`, which may be kNoRow, was launched before `wait` began.
  [[nodiscard]] bool is_launched_before(Row work, const Call& wait) const {
    if (work == kNoRow) return false;
    const std::optional<Nanos> launch = launched_.find(trace_.work[work].correlation);
    return launch && *launch <= wait.start;
  }

  [[nodiscard]] bool is_impossible(const Overshoot& overshoot) const {
    const Work work = trace_.work[overshoot.work];
    const Call& wait = overshoot.wait;
    // If its stream waited for it, the length is true and a clock is off.
    const bool stream_waited =
        is_launched_before(overshoot.next, wait) && trace_.work[overshoot.next].start >= work.end;
    const auto& [longest, other] = lengths_.at(work.name);
    if (!is_launched_before(overshoot.work, wait) || stream_waited || work.length() < longest) {
      return false;
    }
    const double times_other = to_double(work.length()) / to_double(std::max(other, 1ns));
    if (awaits_all(trace_, wait)) {
      if (other == 0ns) return work.end - wait.end >= kMinOvershootOfOnlyCall;
      return times_other >= kMinFactorOverOtherCalls;
    }
    return other > 0ns && times_other >= kOverrunFactor && !may_await_other_stream(wait, work.lane);
  }

 private:
  struct WorkEnd {
    Nanos time;
    LaneId lane;
  };

  /// Returns whether work on another stream ended late in the wait. A trace does not say which
  /// stream or event a call waited for, so it may have been that work.
  [[nodiscard]] bool may_await_other_stream(const Call& wait, LaneId lane) const {
    const auto end_time = &WorkEnd::time;
    const auto first = std::ranges::lower_bound(ends_, wait.end - wait.length() / 2, {}, end_time);
    const auto last = std::ranges::upper_bound(ends_, wait.end + kMinOvershoot, {}, end_time);
    return std::any_of(first, last, [&](const auto& end) { return end.lane != lane; });
  }

  const Trace& trace_;
  TableIndex<Correlation, Nanos> launched_;
  std::map<StringId, std::pair<Nanos, Nanos>> lengths_;  // the two longest calls of each name
  PagedTable<WorkEnd> ends_;
};

/// Cuts the work that shows the second sign, where the wait returned.
void cut_at_waits(Trace& trace) {
  const PagedTable<Overshoot> overshoots = find_overshoots(trace);
  if (overshoots.empty()) return;
  const OvershootChecker checker(trace);
  std::size_t cut = 0;
  for (const Overshoot& overshoot : overshoots) {
    if (!checker.is_impossible(overshoot)) continue;
    Nanos end = overshoot.wait.end;
    if (checker.is_launched_before(overshoot.next, overshoot.wait)) {
      end = std::min(end, trace.work[overshoot.next].start);
    }
    trace.work.edit(overshoot.work).end = end;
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
