#include "laptime/analysis/rank/dependencies.h"

#include <numeric>

#include "laptime/base/sorted.h"

namespace laptime {
namespace {

// With this many launches outstanding, the next one may block until the device makes room.
constexpr std::int64_t kFullQueue = 512;
constexpr std::ptrdiff_t kMostHoldersTried = 32;
// Of the time since its last launch, a host that was waiting has no more than this left afterwards.
constexpr double kMostShareAfterWait = 0.15;

/// On the host. Where times are equal they are taken in this order, and before work.
enum class HappeningKind : std::uint8_t { kUnblock, kMarker, kLaunch };

struct Happening {
  Nanos time;
  Row row;
  HappeningKind kind;
};

/// Without marked steps the last boundary is the capture's end, which the host may never have seen.
/// Threads that launch nothing, such as one that polls, hold nothing up.
Nanos last_host_time(const RankFacts& rank) {
  const Trace& trace = rank.trace;
  std::vector<bool> drives(trace.symbols->lanes.size());
  for (Row row = 0; row < trace.calls.size(); ++row) {
    if (rank.links.has_work[row]) drives[index_of(trace.calls[row].lane)] = true;
  }
  if (const auto marking = rank.steps.markers.lane) drives[index_of(*marking)] = true;
  Nanos last = kEarliestTime;
  for_each_table([&](auto table) {
    if constexpr (!std::is_same_v<decltype(table), decltype(&Trace::work)>) {
      for (const Span& span : trace.*table) {
        if (drives[index_of(span.lane)]) last = std::max(last, span.end);
      }
    }
  });
  return last;
}

class Weaver {
 public:
  explicit Weaver(const RankFacts& rank)
      : rank_(rank),
        trace_(rank.trace),
        host_end_(last_host_time(rank)),
        launches_(trace_.calls.size(), kNoRow),
        started_(trace_.calls.size()),
        ends_(trace_.work.size(), kNoRow),
        streams_(trace_.symbols->lanes.size(), kNoRow),
        by_end_(trace_.work.size()) {
    points_.reserve(6 * trace_.work.size());  // pages that go unused cost nothing
    points_.push_back({rank.capture.start});
    std::iota(by_end_.begin(), by_end_.end(), 0);
    put_in_order(by_end_, [&](Row row) { return trace_.work[row].end; });
  }

  std::vector<Point> weave() && {
    Row work = 0;
    for (const auto& [time, row, kind] : happenings()) {
      while (work < trace_.work.size() && trace_.work[work].start < time) run(work++);
      switch (kind) {
        case HappeningKind::kUnblock: unblock(trace_.calls[row]); break;
        case HappeningKind::kMarker: mark(time); break;
        case HappeningKind::kLaunch: launch(row); break;
      }
    }
    while (work < trace_.work.size()) run(work++);
    add_boundaries();
    return std::move(points_);
  }

 private:
  [[nodiscard]] std::vector<Happening> happenings() const {
    std::vector<Happening> all;
    all.reserve(trace_.calls.size() + rank_.steps.markers.times.size());
    for (Row row = 0; row < trace_.calls.size(); ++row) {
      if (rank_.links.has_work[row]) {
        all.push_back({trace_.calls[row].start, row, HappeningKind::kLaunch});
      }
    }
    const auto order = [](const Happening& one) { return std::pair(one.time.count(), one.kind); };
    put_in_order(all, order);
    std::vector<Happening> rest;
    for (const IdlePiece& blocker : rank_.activity.blockers()) {
      rest.push_back({blocker.end, blocker.call, HappeningKind::kUnblock});
    }
    for (const Nanos time : rank_.steps.markers.times) {
      rest.push_back({time, kNoRow, HappeningKind::kMarker});
    }
    put_in_order(rest, order);
    std::ranges::inplace_merge(all, all.insert(all.end(), rest.begin(), rest.end()), {}, order);
    return all;
  }

  [[nodiscard]] Nanos time_of(Row point) const { return points_[point].time; }

  /// No earlier than `first` and `second`, of which one may be absent.
  Row add(Nanos time, PathKind delay, Row first, Row second = kNoRow, Row work = kNoRow) {
    if (first == kNoRow || (second != kNoRow && time_of(second) > time_of(first))) {
      std::swap(first, second);
    }
    points_.push_back({std::max(time, time_of(first)), {first, second}, work, delay});
    return static_cast<Row>(points_.size() - 1);
  }

  Row join(Row first, Row second) {
    if (first == kNoRow || second == kNoRow) return std::min(first, second);
    return add(kEarliestTime, PathKind::kQueue, first, second);
  }

  /// Without runtime calls there is no telling when the host was waiting, so it is left out.
  Row host_at(Nanos time) {
    if (!trace_.calls.empty() && time > time_of(host_)) host_ = add(time, PathKind::kHost, host_);
    return host_;
  }

  /// The end of the last work to finish within `wait`, of that launched by `launched`.
  Row holder(Interval wait, Nanos launched) {
    if (wait.empty()) return kNoRow;
    ended_ =
        upper_bound_near(by_end_, ended_, wait.end, [&](Row row) { return trace_.work[row].end; });
    const auto last = by_end_.begin() + static_cast<std::ptrdiff_t>(ended_);
    for (auto it = last; it != by_end_.begin() && last - it < kMostHoldersTried;) {
      const Row row = *--it;
      if (trace_.work[row].end <= wait.start) break;
      if (rank_.links.launched[row] <= launched && ends_[row] != kNoRow) return ends_[row];
    }
    return kNoRow;
  }

  void unblock(const Call& call) {
    const Row held = holder({std::max(call.start, time_of(host_)), call.end}, call.start);
    if (held != kNoRow) host_ = join(host_at(call.start), held);
  }

  /// A trace with no blocking call may hide waits that poll. The sign of one is a step that ends
  /// just after the work that it launched.
  void mark(Nanos time) {
    const Nanos silence = time - time_of(host_);
    if (rank_.activity.blockers().empty() && rank_.steps.markers.source == StepSource::kMarkers &&
        !trace_.calls.empty() && outstanding_ == 0) {
      const Nanos margin = to_nanos(kMostShareAfterWait * to_double(silence));
      host_ = join(host_, holder({time - margin, time}, time_of(host_)));
    }
    markers_.push_back(host_at(std::min(time, host_end_)));
  }

  void launch(Row call) {
    if (outstanding_ >= kFullQueue) unblock(trace_.calls[last_launch_]);
    launches_[call] = host_at(trace_.calls[call].start);
    last_launch_ = call;
    if (!started_[call]) ++outstanding_;
  }

  /// The points after which nothing that is seen holds `row` back. One may be absent.
  std::array<Row, 2> ready(Row row) {
    const Work& work = trace_.work[row];
    const Row call = rank_.links.launch[row];
    const Row previous = streams_[index_of(work.lane)];
    const Nanos free = time_of(previous == kNoRow ? 0 : previous);
    Row launched = call == kNoRow ? kNoRow : launches_[call];
    if (call != kNoRow && !started_[call]) {
      started_[call] = true;
      if (launched != kNoRow) --outstanding_;
    }
    Nanos waiting_since = free;
    if (launched != kNoRow) {
      const Nanos handed_over = trace_.calls[call].end;
      waiting_since = std::max(free, std::min(handed_over, work.start));
    }
    const Row held = holder({waiting_since, work.start}, rank_.links.launched[row]);
    if (held == kNoRow && waiting_since > free) {
      const Nanos reached = std::min(work.start, waiting_since + kLaunchLatency);
      launched = add(reached, PathKind::kHost, launched);
    }
    if (held != kNoRow) return {join(previous, launched), held};
    return {previous == kNoRow && launched == kNoRow ? 0 : previous, launched};
  }

  void run(Row row) {
    const Work& work = trace_.work[row];
    const bool explained =
        rank_.links.launch[row] != kNoRow || rank_.links.launched[row] == kBeforeCapture;
    const auto [first, second] = ready(row);
    const Row start =
        add(work.start, explained ? PathKind::kQueue : PathKind::kUnknown, first, second, row);
    constexpr std::array kByTier{PathKind::kCompute, PathKind::kComm, PathKind::kCopy};
    const PathKind kind = kByTier.at(index_of(tier_of(rank_.categories[row])));
    const Row end = add(work.end, kind, start, kNoRow, row);
    streams_[index_of(work.lane)] = ends_[row] = end;
    if (kind != PathKind::kComm) return;
    points_[start].role = NodeKind::kArrival;
    points_[end].role = NodeKind::kDeparture;
  }

  void add_boundaries() {
    const Steps& steps = rank_.steps;
    // By the marker after the launch.
    std::vector<std::map<LaneId, Row>> last_ends(markers_.size());
    std::size_t next = 0;
    for (const Row row : by_end_) {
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
      points_[previous].role = NodeKind::kBoundary;
      points_[previous].subject = step;
    }
  }

  const RankFacts& rank_;
  const Trace& trace_;
  Nanos host_end_;
  std::vector<Point> points_;
  std::vector<Row> launches_;  // points, by call
  std::vector<bool> started_;  // by call
  std::vector<Row> ends_;      // points, by work
  std::vector<Row> streams_;   // the last end on each
  std::vector<Row> markers_;
  std::vector<Row> by_end_;  // work
  std::size_t ended_ = 0;    // in that, where the last search ended
  Row host_ = 0;
  Row last_launch_ = kNoRow;
  std::int64_t outstanding_ = 0;
};

}  // namespace

std::vector<Point> dependencies(const RankFacts& rank) {
  return Weaver(rank).weave();
}

}  // namespace laptime
