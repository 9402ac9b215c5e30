// Sweeps through the host's events and the device's work in order of time. Each adds points that
// come after the latest point of the host, of the work's stream, or of work that it waited for.
#include "laptime/analysis/rank/dependencies.h"

#include <numeric>
#include <set>
#include <utility>

#include "laptime/analysis/rank/kernel_signs.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// With this many launches outstanding, the next one may block until the device makes room.
constexpr std::int64_t kFullQueue = 512;
// The work that ended a wait is among the last few to finish. The limit keeps the search quick.
constexpr std::size_t kMaxAwaitedCandidates = 32;
// A host that was waiting reaches its step's marker soon after the work ends: within this share of
// the time since its last launch.
constexpr double kMaxShareAfterWait = 0.15;

/// Host events with equal times are taken in this order, and before any device work.
enum class HostEventKind : std::uint8_t { kUnblock, kMarker, kStreamWait, kLaunch };

struct HostEvent {
  Nanos time;
  Row row;
  HostEventKind kind;
};

struct WorkByEnd {
  Nanos end;
  Row row;
};

/// Returns the last time at which a thread that launches work or marks steps did anything. Without
/// marked steps, the last boundary is the capture's end, which the host may never have seen.
Nanos last_host_time(const TracedRank& rank) {
  Nanos last = kEarliestTime;
  for (const LaneId lane : lanes_that_drive_device(rank)) {
    last = std::max(last, rank.host_ends[index_of(lane)]);
  }
  return last;
}

class DependencyBuilder {
 public:
  explicit DependencyBuilder(const TracedRank& rank)
      : rank_(rank),
        trace_(rank.trace),
        host_end_(last_host_time(rank)),
        points_(trace_.pager(), 1, {rank.capture.start}),
        launches_(trace_.pager(), trace_.calls.size(), kNoRow),
        started_(trace_.pager(), trace_.calls.size()),
        follows_stream_wait_(trace_.pager(), trace_.calls.size()),
        ends_(trace_.pager()),
        streams_(trace_.symbols->lanes.size(), kNoRow),
        by_end_(trace_.pager()) {
    for (Row row = 0; row < trace_.work.size(); ++row) {
      by_end_.push_back({trace_.work[row].end, row});
    }
    stable_sort_by(by_end_, &WorkByEnd::end);
  }

  PagedTable<Point> build() && {
    Row work = 0;
    for (const auto& [time, row, kind] : host_events()) {
      while (work < trace_.work.size() && trace_.work[work].start < time) add_work(work++);
      switch (kind) {
        case HostEventKind::kUnblock: unblock(row); break;
        case HostEventKind::kStreamWait: note_stream_wait(row); break;
        case HostEventKind::kMarker: add_marker(time); break;
        case HostEventKind::kLaunch: add_launch(row); break;
      }
    }
    while (work < trace_.work.size()) add_work(work++);
    add_boundaries();
    return std::move(points_);
  }

 private:
  [[nodiscard]] PagedTable<HostEvent> host_events() const {
    PagedTable<HostEvent> all(trace_.pager());
    for (Row row = 0; row < trace_.calls.size(); ++row) {
      const Call& call = trace_.calls[row];
      if (rank_.links.has_work[row]) {
        all.push_back({call.start, row, HostEventKind::kLaunch});
      } else if (call.kind == CallKind::kOther &&
                 trace_.text(call.name).ends_with("StreamWaitEvent")) {
        all.push_back({call.start, row, HostEventKind::kStreamWait});
      }
    }
    for (const IdlePiece& blocking_call : rank_.activity.blocking_calls()) {
      all.push_back({blocking_call.end, blocking_call.call, HostEventKind::kUnblock});
    }
    for (const Nanos time : rank_.steps.markers.times) {
      all.push_back({time, kNoRow, HostEventKind::kMarker});
    }
    stable_sort_by(all, [](const HostEvent& one) { return std::pair(one.time.count(), one.kind); });
    return all;
  }

  [[nodiscard]] Nanos time_of(Row point) const { return points_[point].time; }

  /// Adds a point at `time`, but no earlier than `first` and `second`. One of those may be kNoRow.
  Row add(PointKind kind, Nanos time, PathKind delay, Row first, Row second = kNoRow,
          Row subject = kNoRow) {
    if (first == kNoRow || (second != kNoRow && time_of(second) > time_of(first))) {
      std::swap(first, second);
    }
    points_.push_back(
        {std::max(time, time_of(first)), {first, second}, subject, delay, NodeKind::kPlain, kind});
    return static_cast<Row>(points_.size() - 1);
  }

  /// Returns a point that comes as soon as both have. Either may be kNoRow.
  Row join(Row first, Row second) {
    if (first == kNoRow || second == kNoRow) return std::min(first, second);
    return add(PointKind::kJoin, kEarliestTime, PathKind::kQueue, first, second);
  }

  /// Makes the host wait, from `since` on, for the end of some work. That may be kNoRow.
  void wait_for(Row awaited, Nanos since, Row call) {
    if (awaited == kNoRow) return;
    host_ = add(PointKind::kWait, kEarliestTime, PathKind::kQueue, host_at(since), awaited, call);
  }

  /// Advances the host to `time`, and returns its point. Without runtime calls there is no telling
  /// when the host was waiting, so it stays at the start.
  Row host_at(Nanos time) {
    if (!trace_.calls.empty() && time > time_of(host_)) {
      host_ = add(PointKind::kHost, time, PathKind::kHost, host_);
    }
    return host_;
  }

  /// Returns the end of the last work to finish within `wait`, among the work that had been
  /// launched by `launched` and is not on the stream `except`. Returns kNoRow if there is none.
  Row awaited_work(Interval wait, Nanos launched, std::optional<LaneId> except = {}) {
    if (wait.empty()) return kNoRow;
    search_hint_ = upper_bound_near(by_end_, search_hint_, wait.end, &WorkByEnd::end);
    for (std::size_t back = 1; back <= std::min(search_hint_, kMaxAwaitedCandidates); ++back) {
      const auto [end, row] = by_end_[search_hint_ - back];
      if (end <= wait.start) break;
      if (except && trace_.work[row].lane == except) continue;
      if (rank_.links.launched[row] <= launched && row < ends_.size()) return ends_[row];
    }
    return kNoRow;
  }

  /// Makes the host wait for any work that finished during a blocking call. A call that waits for a
  /// whole stream or device also comes after the work that had finished before it.
  void unblock(Row row) {
    const Call call = trace_.calls[row];
    Nanos since = std::max(call.start, time_of(host_));
    const bool waits = call.kind == CallKind::kSync || call.kind == CallKind::kBlockingCopy;
    if (waits && !contains(trace_.text(call.name), "Event")) since = kEarliestTime;
    wait_for(awaited_work({since, call.end}, call.start), call.start, row);
  }

  /// A launch may block because the queue is full, or until its own kernel has run.
  void unblock_last_launch() {
    if (last_launch_ == kNoRow) return;
    const Call call = trace_.calls[last_launch_];
    if (outstanding_ >= kFullQueue) {
      unblock(last_launch_);
    } else if (call.length() >= kMinOutlastedKernel && !ends_.empty()) {
      const auto work = static_cast<Row>(ends_.size() - 1);
      if (rank_.links.launch[work] == last_launch_ && is_blocking_launch(call, trace_.work[work])) {
        wait_for(ends_[work], call.start, last_launch_);
      }
    }
  }

  /// A library's own waits, in the operator that has just launched, are for streams of its own.
  void note_stream_wait(Row call) {
    if (last_launch_ == kNoRow || trace_.operators.empty()) return;
    const auto operator_of = [&](Row row) {
      return rank_.host.outermost(rank_.host.of_call(trace_.calls[row]).inner);
    };
    const Row around = operator_of(call);
    if (around == kNoRow || around != operator_of(last_launch_)) has_stream_wait_ = true;
  }

  /// A trace with no blocking call may hide waits that poll. The sign of such a wait is a step that
  /// ends just after the work that it launched.
  void add_marker(Nanos time) {
    const Nanos since_last_launch = time - time_of(host_);
    if (rank_.activity.blocking_calls().empty() &&
        rank_.steps.markers.source == StepSource::kMarkers && !trace_.calls.empty() &&
        outstanding_ == 0) {
      const Nanos margin = to_nanos(kMaxShareAfterWait * to_double(since_last_launch));
      wait_for(awaited_work({time - margin, time}, time_of(host_)), time_of(host_), kNoRow);
    }
    markers_.push_back(host_at(std::min(time, host_end_)));
  }

  void add_launch(Row call) {
    unblock_last_launch();
    if (std::exchange(has_stream_wait_, false)) follows_stream_wait_.edit(call) = true;
    launches_.edit(call) = host_at(trace_.calls[call].start);
    last_launch_ = call;
    if (!started_[call]) ++outstanding_;
  }

  /// Returns the points that the start of some work had to wait for. One of them may be kNoRow.
  std::array<Row, 2> prerequisites(Row row) {
    constexpr Row kCaptureStart = 0;
    const Work& work = trace_.work[row];
    const Row call = rank_.links.launch[row];
    const Row previous = streams_[index_of(work.lane)];
    const Nanos stream_free = time_of(previous == kNoRow ? kCaptureStart : previous);
    Row launched = kNoRow;
    if (call != kNoRow) {
      launched = launches_[call];
      if (!started_[call] && launched != kNoRow) --outstanding_;
      started_.edit(call) = true;
    }
    Nanos waiting_since = stream_free;
    if (launched != kNoRow) {
      const Nanos submitted = trace_.calls[call].end;
      waiting_since = std::max(stream_free, std::min(submitted, work.start));
    }
    const Row awaited = awaited_work({waiting_since, work.start}, rank_.links.launched[row]);
    if (awaited != kNoRow) return {join(previous, launched), awaited};
    if (waiting_since > stream_free) {
      // The stream was waiting for the launch, so the launch's latency is the host's time.
      const Nanos reached = std::min(work.start, waiting_since + kLaunchLatency);
      launched = add(PointKind::kLaunch, reached, PathKind::kHost, launched);
    }
    if (previous == kNoRow && launched == kNoRow) return {kCaptureStart, kNoRow};
    // Even if the work on the other stream had ended in time, a quicker host would have to wait.
    if (call != kNoRow &&
        (follows_stream_wait_[call] || rank_.categories[row] == Category::kComm)) {
      const Row earlier =
          awaited_work({kEarliestTime, waiting_since}, rank_.links.launched[row], work.lane);
      if (earlier != kNoRow) return {join(previous, launched), earlier};
    }
    return {previous, launched};
  }

  void add_work(Row row) {
    const Work& work = trace_.work[row];
    const bool has_known_launch =
        rank_.links.launch[row] != kNoRow || rank_.links.launched[row] == kBeforeCapture;
    const auto [first, second] = prerequisites(row);
    const Row start =
        add(PointKind::kStart, work.start, has_known_launch ? PathKind::kQueue : PathKind::kUnknown,
            first, second, row);
    constexpr std::array kByTier{PathKind::kCompute, PathKind::kComm, PathKind::kCopy};
    const PathKind kind = kByTier.at(index_of(tier_of(rank_.categories[row])));
    const Row end = add(PointKind::kEnd, work.end, kind, start, kNoRow, row);
    streams_[index_of(work.lane)] = end;
    ends_.push_back(end);
    if (kind != PathKind::kComm) return;
    points_.edit(start).role = NodeKind::kArrival;
    points_.edit(end).role = NodeKind::kDeparture;
  }

  /// A step's boundary comes after its marker, after the boundary before it, and after the last
  /// work that each stream was given before the marker.
  void add_boundaries() {
    const Steps& steps = rank_.steps;
    // The last end on each stream, by the marker that follows the work's launch.
    std::vector<std::map<LaneId, Row>> last_ends(markers_.size());
    std::size_t next = 0;
    for (const auto& [end, row] : by_end_) {
      next = upper_bound_near(steps.markers.times, next, rank_.links.launched[row]);
      if (next < markers_.size() && time_of(ends_[row]) <= steps.boundaries[next]) {
        last_ends[next][trace_.work[row].lane] = ends_[row];
      }
    }
    Row previous = kNoRow;
    for (std::uint32_t step = 0; step < markers_.size(); ++step) {
      Row all = join(markers_[step], previous);
      for (const auto& [stream, end] : last_ends[step]) all = join(all, end);
      previous = add(PointKind::kJoin, steps.boundaries[step], PathKind::kUnknown, all);
      points_.edit(previous).role = NodeKind::kBoundary;
      points_.edit(previous).subject = step;
    }
  }

  const TracedRank& rank_;
  const Trace& trace_;
  Nanos host_end_;
  PagedTable<Point> points_;
  PagedTable<Row> launches_;              // the point of each call
  PagedTable<bool> started_;              // for each call, whether any of its work has started
  PagedTable<bool> follows_stream_wait_;  // for each call
  PagedTable<Row> ends_;                  // the end point of each work so far
  std::vector<Row> streams_;              // the latest end point on each stream
  std::vector<Row> markers_;              // the point of each step marker
  PagedTable<WorkByEnd> by_end_;
  std::size_t search_hint_ = 0;  // where the last search in `by_end_` ended
  Row host_ = 0;                 // the host's latest point
  Row last_launch_ = kNoRow;
  bool has_stream_wait_ = false;  // since the last launch
  std::int64_t outstanding_ = 0;  // launches whose work has not started
};

}  // namespace

std::vector<LaneId> lanes_that_drive_device(const TracedRank& rank) {
  const PagedTable<Call>& calls = rank.trace.calls;
  std::set<LaneId> lanes;
  if (const auto marking = rank.steps.markers.lane) lanes.insert(*marking);
  for (std::size_t row = 0; row < calls.size(); ++row) {
    if (!rank.links.has_work[row]) continue;
    const LaneId lane = calls[row].lane;
    lanes.insert(lane);
    row = upper_bound_near(calls, row, lane, &Span::lane) - 1;
  }
  return {lanes.begin(), lanes.end()};
}

PagedTable<Point> dependencies(const TracedRank& rank) {
  return DependencyBuilder(rank).build();
}

}  // namespace laptime
