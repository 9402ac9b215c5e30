// Sweeps through the host's events and the device's work in order of time. Each adds points that
// come after the latest point of the host, of the work's stream, or of work that it waited for.
#include "laptime/analysis/rank/dependencies.h"

#include <numeric>

#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"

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
enum class HostEventKind : std::uint8_t { kUnblock, kMarker, kLaunch };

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
/// Threads that launch nothing, such as one that polls, delay nothing.
Nanos last_host_time(const TracedRank& rank) {
  const Trace& trace = rank.trace;
  std::vector<bool> drives_device(trace.symbols->lanes.size());
  for (Row row = 0; row < trace.calls.size(); ++row) {
    if (rank.links.has_work[row]) drives_device[index_of(trace.calls[row].lane)] = true;
  }
  if (const auto marking = rank.steps.markers.lane) drives_device[index_of(*marking)] = true;
  Nanos last = kEarliestTime;
  for (std::size_t lane = 0; lane < drives_device.size(); ++lane) {
    if (drives_device[lane]) last = std::max(last, rank.host_ends[lane]);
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
        case HostEventKind::kUnblock: unblock(trace_.calls[row]); break;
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
      if (rank_.links.has_work[row]) {
        all.push_back({trace_.calls[row].start, row, HostEventKind::kLaunch});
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
  Row add(Nanos time, PathKind delay, Row first, Row second = kNoRow, Row work = kNoRow) {
    if (first == kNoRow || (second != kNoRow && time_of(second) > time_of(first))) {
      std::swap(first, second);
    }
    points_.push_back({std::max(time, time_of(first)), {first, second}, work, delay});
    return static_cast<Row>(points_.size() - 1);
  }

  /// Returns a point that comes as soon as both have. Either may be kNoRow.
  Row join(Row first, Row second) {
    if (first == kNoRow || second == kNoRow) return std::min(first, second);
    return add(kEarliestTime, PathKind::kQueue, first, second);
  }

  /// Advances the host to `time`, and returns its point. Without runtime calls there is no telling
  /// when the host was waiting, so it stays at the start.
  Row host_at(Nanos time) {
    if (!trace_.calls.empty() && time > time_of(host_)) host_ = add(time, PathKind::kHost, host_);
    return host_;
  }

  /// Returns the end of the last work to finish within `wait`, among the work that had been
  /// launched by `launched`. Returns kNoRow if there is none.
  Row awaited_work(Interval wait, Nanos launched) {
    if (wait.empty()) return kNoRow;
    search_hint_ = upper_bound_near(by_end_, search_hint_, wait.end, &WorkByEnd::end);
    for (std::size_t back = 1; back <= std::min(search_hint_, kMaxAwaitedCandidates); ++back) {
      const auto [end, row] = by_end_[search_hint_ - back];
      if (end <= wait.start) break;
      if (rank_.links.launched[row] <= launched && row < ends_.size()) return ends_[row];
    }
    return kNoRow;
  }

  /// Makes the host wait for any work that finished during a blocking call.
  void unblock(const Call& call) {
    const Row awaited = awaited_work({std::max(call.start, time_of(host_)), call.end}, call.start);
    if (awaited != kNoRow) host_ = join(host_at(call.start), awaited);
  }

  /// A trace with no blocking call may hide waits that poll. The sign of such a wait is a step that
  /// ends just after the work that it launched.
  void add_marker(Nanos time) {
    const Nanos since_last_launch = time - time_of(host_);
    if (rank_.activity.blocking_calls().empty() &&
        rank_.steps.markers.source == StepSource::kMarkers && !trace_.calls.empty() &&
        outstanding_ == 0) {
      const Nanos margin = to_nanos(kMaxShareAfterWait * to_double(since_last_launch));
      host_ = join(host_, awaited_work({time - margin, time}, time_of(host_)));
    }
    markers_.push_back(host_at(std::min(time, host_end_)));
  }

  void add_launch(Row call) {
    if (outstanding_ >= kFullQueue) unblock(trace_.calls[last_launch_]);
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
      launched = add(reached, PathKind::kHost, launched);
    }
    if (previous == kNoRow && launched == kNoRow) return {kCaptureStart, kNoRow};
    return {previous, launched};
  }

  void add_work(Row row) {
    const Work& work = trace_.work[row];
    const bool has_known_launch =
        rank_.links.launch[row] != kNoRow || rank_.links.launched[row] == kBeforeCapture;
    const auto [first, second] = prerequisites(row);
    const Row start = add(work.start, has_known_launch ? PathKind::kQueue : PathKind::kUnknown,
                          first, second, row);
    constexpr std::array kByTier{PathKind::kCompute, PathKind::kComm, PathKind::kCopy};
    const PathKind kind = kByTier.at(index_of(tier_of(rank_.categories[row])));
    const Row end = add(work.end, kind, start, kNoRow, row);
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
      previous = add(steps.boundaries[step], PathKind::kUnknown, all);
      points_.edit(previous).role = NodeKind::kBoundary;
      points_.edit(previous).subject = step;
    }
  }

  const TracedRank& rank_;
  const Trace& trace_;
  Nanos host_end_;
  PagedTable<Point> points_;
  PagedTable<Row> launches_;  // the point of each call
  PagedTable<bool> started_;  // for each call, whether any of its work has started
  PagedTable<Row> ends_;      // the end point of each work so far
  std::vector<Row> streams_;  // the latest end point on each stream
  std::vector<Row> markers_;  // the point of each step marker
  PagedTable<WorkByEnd> by_end_;
  std::size_t search_hint_ = 0;  // where the last search in `by_end_` ended
  Row host_ = 0;                 // the host's latest point
  Row last_launch_ = kNoRow;
  std::int64_t outstanding_ = 0;  // launches whose work has not started
};

}  // namespace

PagedTable<Point> dependencies(const TracedRank& rank) {
  return DependencyBuilder(rank).build();
}

}  // namespace laptime
