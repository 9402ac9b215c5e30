#include "laptime/analysis/rank/relink.h"

#include "laptime/base/table_sort.h"

namespace laptime {
namespace {

/// The launches that have no kernel yet, in order of time. Positions stay valid as launches are
/// taken, and a position before the first and one after the last stand for none.
class FreeLaunches {
 public:
  struct Launch {
    Nanos time;
    Row call;

    bool operator<(const Launch& other) const {
      return std::tie(time, call) < std::tie(other.time, other.call);
    }
  };

  FreeLaunches(const Trace& trace, const PagedTable<Row>& empty_launches)
      : entries_(trace.pager()) {
    add({Nanos::min(), kNoRow});
    for (const Row call : empty_launches) {
      if (trace.calls[call].kind == CallKind::kLaunch) add({trace.calls[call].start, call});
    }
    add({Nanos::max(), kNoRow});
  }

  /// Its call is kNoRow at the two positions that stand for none.
  Launch operator[](Row position) const { return entries_[position].launch; }

  /// Returns the last position that is not later than `launch`, whether it is free or not.
  Row position_of(Launch launch) {
    hint_ = upper_bound_near(entries_, hint_, launch, &Entry::launch);
    return static_cast<Row>(hint_ - 1);
  }
  Row free_until(Row position) { return follow(position, &Entry::earlier); }
  Row free_from(Row position) { return follow(position, &Entry::later); }

  void take(Row position) {
    entries_.edit(position).earlier = position - 1;
    entries_.edit(position).later = position + 1;
  }

 private:
  /// A free entry links to itself, and any other to one that is nearer to the next free one.
  struct Entry {
    Launch launch;
    Row earlier;
    Row later;
  };

  void add(Launch launch) {
    const auto position = static_cast<Row>(entries_.size());
    entries_.push_back({launch, position, position});
  }

  Row follow(Row position, Row Entry::*link) {
    Row found = position;
    while (entries_[found].*link != found) found = entries_[found].*link;
    while (position != found) position = std::exchange(entries_.edit(position).*link, found);
    return found;
  }

  PagedTable<Entry> entries_;
  std::size_t hint_ = 0;
};

class Relinker {
 public:
  Relinker(const Trace& trace, const PagedTable<Row>& empty_launches, PagedTable<Row>& launch)
      : trace_(trace),
        launch_(launch),
        kernel_counts_(trace.pager(), trace.calls.size()),
        windows_(trace.pager()),
        free_(trace, empty_launches) {
    for (Row row = 0; row < launch.size(); ++row) {
      if (launch[row] != kNoRow && is_kernel(row)) ++kernel_counts_.edit(launch[row]);
    }
  }

  std::size_t relink() && {
    struct SharedLaunch {
      Row call;
      Row kernel;
    };
    PagedTable<SharedLaunch> shared(trace_.pager());
    PagedTable<Row> without_id(trace_.pager());
    for (Row row = 0; row < launch_.size(); ++row) {
      if (shares_launch(row)) shared.push_back({launch_[row], row});
      if (lacks_id(row)) without_id.push_back(row);
    }
    if (shared.empty() && without_id.empty()) return 0;
    find_windows();
    stable_sort_by(shared, &SharedLaunch::call);
    for_each_group(shared, &SharedLaunch::call, [&](std::size_t first, std::size_t end) {
      std::vector<Row> kernels;
      for (std::size_t i = first; i < end; ++i) kernels.push_back(shared[i].kernel);
      split_shared_launch(shared[first].call, kernels);
    });
    assign_launches(without_id);
    return moved_;
  }

 private:
  [[nodiscard]] bool is_kernel(Row row) const { return trace_.work[row].kind == WorkKind::kKernel; }

  [[nodiscard]] bool shares_launch(Row row) const {
    const Row call = launch_[row];
    return call != kNoRow && is_kernel(row) && kernel_counts_[call] > 1 &&
           trace_.calls[call].kind == CallKind::kLaunch;
  }

  /// A kernel whose id is merely unknown was launched before the capture, or its launch was lost.
  [[nodiscard]] bool lacks_id(Row row) const {
    return launch_[row] == kNoRow && is_kernel(row) &&
           trace_.work[row].correlation <= Correlation{0};
  }

  /// Works out when each work can have been launched. A stream runs its work in the order of the
  /// launches. So work was launched after the last certain launch before it, and before both its
  /// own start and the next certain launch.
  void find_windows() {
    const auto is_certain = [&](Row row) { return launch_[row] != kNoRow && !shares_launch(row); };
    windows_.resize(launch_.size());
    std::vector<Nanos> bounds(trace_.symbols->lanes.size(), kEarliestTime);
    for (Row row = 0; row < launch_.size(); ++row) {
      Nanos& bound = bounds[index_of(trace_.work[row].lane)];
      windows_.edit(row).start = bound;
      if (is_certain(row)) bound = trace_.calls[launch_[row]].start;
    }
    std::ranges::fill(bounds, kLatestTime);
    for (auto row = static_cast<Row>(launch_.size()); row-- > 0;) {
      Nanos& bound = bounds[index_of(trace_.work[row].lane)];
      windows_.edit(row).end = std::min(bound, trace_.work[row].start);
      if (is_certain(row)) bound = trace_.calls[launch_[row]].start;
    }
  }

  [[nodiscard]] bool fits(Row kernel, Nanos launched) const {
    return launched >= windows_[kernel].start && launched <= windows_[kernel].end;
  }

  void move_to(Row free_launch, Row kernel) {
    launch_.edit(kernel) = free_[free_launch].call;
    free_.take(free_launch);
    ++moved_;
  }

  /// Gives each of the kernels of one call a launch of its own, from the free launches nearest to
  /// that call. If there are too few, the call may well have launched them all.
  void split_shared_launch(Row call, const std::vector<Row>& kernels) {
    const FreeLaunches::Launch own{trace_.calls[call].start, call};
    std::vector<FreeLaunches::Launch> launches{own};
    const Row place = free_.position_of(own);
    for (Row later = free_.free_from(place + 1);
         launches.size() < kernels.size() && free_[later].time <= windows_[kernels.back()].end;
         later = free_.free_from(later + 1)) {
      launches.push_back(free_[later]);
    }
    for (Row earlier = free_.free_until(place);
         launches.size() < kernels.size() && free_[earlier].call != kNoRow;
         earlier = free_.free_until(earlier - 1)) {
      launches.push_back(free_[earlier]);
    }
    if (launches.size() < kernels.size()) return;
    std::sort(launches.begin(), launches.end());
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      if (!fits(kernels[i], launches[i].time)) return;
    }
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      if (launches[i].call != call) move_to(free_.position_of(launches[i]), kernels[i]);
    }
  }

  /// Gives each kernel without an id the latest free launch that fits. It goes from the last kernel
  /// back, since the first ones may have been launched before the capture.
  void assign_launches(const PagedTable<Row>& kernels) {
    std::vector<Nanos> next_launch(trace_.symbols->lanes.size(), kLatestTime);
    for (std::size_t i = kernels.size(); i-- > 0;) {
      const Row kernel = kernels[i];
      Nanos& next = next_launch[index_of(trace_.work[kernel].lane)];
      const Row found =
          free_.free_until(free_.position_of({std::min(next, windows_[kernel].end), kNoRow}));
      if (free_[found].call == kNoRow || !fits(kernel, free_[found].time)) continue;
      next = free_[found].time;
      move_to(found, kernel);
    }
  }

  const Trace& trace_;
  PagedTable<Row>& launch_;
  PagedTable<std::uint32_t> kernel_counts_;  // by call
  PagedTable<Interval> windows_;             // by work: when it can have been launched
  FreeLaunches free_;
  std::size_t moved_ = 0;
};

}  // namespace

std::size_t relink(const Trace& trace, const PagedTable<Row>& empty_launches,
                   PagedTable<Row>& launch) {
  if (empty_launches.empty()) return 0;
  return Relinker(trace, empty_launches, launch).relink();
}

}  // namespace laptime
