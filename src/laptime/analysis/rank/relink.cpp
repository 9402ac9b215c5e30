#include "laptime/analysis/rank/relink.h"

#include <map>
#include <set>

namespace laptime {
namespace {

class Relinker {
 public:
  Relinker(const Trace& trace, const std::vector<Row>& empty_launches, std::vector<Row>& launch)
      : trace_(trace), launch_(launch), kernel_counts_(trace.calls.size()) {
    for (const Row call : empty_launches) {
      if (trace.calls[call].kind == CallKind::kLaunch) free_.emplace(trace.calls[call].start, call);
    }
    for (Row row = 0; row < launch.size(); ++row) {
      if (launch[row] != kNoRow && is_kernel(row)) ++kernel_counts_[launch[row]];
    }
    find_windows();
  }

  std::size_t relink() && {
    std::map<Row, std::vector<Row>> shared;
    std::vector<Row> without_id;
    for (Row row = 0; row < launch_.size(); ++row) {
      if (shares_launch(row)) shared[launch_[row]].push_back(row);
      if (lacks_id(row)) without_id.push_back(row);
    }
    for (const auto& [call, kernels] : shared) split_shared_launch(call, kernels);
    assign_launches(without_id);
    return moved_;
  }

 private:
  using Launch = std::pair<Nanos, Row>;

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
      windows_[row].start = bound;
      if (is_certain(row)) bound = trace_.calls[launch_[row]].start;
    }
    std::ranges::fill(bounds, kLatestTime);
    for (auto row = static_cast<Row>(launch_.size()); row-- > 0;) {
      Nanos& bound = bounds[index_of(trace_.work[row].lane)];
      windows_[row].end = std::min(bound, trace_.work[row].start);
      if (is_certain(row)) bound = trace_.calls[launch_[row]].start;
    }
  }

  [[nodiscard]] bool fits(Row kernel, Nanos launched) const {
    return launched >= windows_[kernel].start && launched <= windows_[kernel].end;
  }

  /// Gives each of the kernels of one call a launch of its own, from the free launches nearest to
  /// that call. If there are too few, the call may well have launched them all.
  void split_shared_launch(Row call, const std::vector<Row>& kernels) {
    const Launch own{trace_.calls[call].start, call};
    std::vector<Launch> launches{own};
    const auto place = free_.upper_bound(own);
    for (auto later = place; later != free_.end() && launches.size() < kernels.size() &&
                             later->first <= windows_[kernels.back()].end;
         ++later) {
      launches.push_back(*later);
    }
    for (auto earlier = place; earlier != free_.begin() && launches.size() < kernels.size();) {
      launches.push_back(*--earlier);
    }
    if (launches.size() < kernels.size()) return;
    std::ranges::sort(launches);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      if (!fits(kernels[i], launches[i].first)) return;
    }
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      launch_[kernels[i]] = launches[i].second;
      moved_ += free_.erase(launches[i]);
    }
  }

  /// Gives each kernel without an id the latest free launch that fits. It goes from the last kernel
  /// back, since the first ones may have been launched before the capture.
  void assign_launches(const std::vector<Row>& kernels) {
    std::vector<Nanos> next_launch(trace_.symbols->lanes.size(), kLatestTime);
    for (std::size_t i = kernels.size(); i-- > 0;) {
      const Row kernel = kernels[i];
      Nanos& next = next_launch[index_of(trace_.work[kernel].lane)];
      auto found = free_.upper_bound({std::min(next, windows_[kernel].end), kNoRow});
      if (found == free_.begin()) continue;
      --found;
      if (!fits(kernel, found->first)) continue;
      std::tie(next, launch_[kernel]) = *found;
      free_.erase(found);
      ++moved_;
    }
  }

  const Trace& trace_;
  std::vector<Row>& launch_;
  std::vector<std::uint32_t> kernel_counts_;  // by call
  std::vector<Interval> windows_;             // by work: when it can have been launched
  std::set<Launch> free_;                     // launches that have no kernel yet
  std::size_t moved_ = 0;
};

}  // namespace

std::size_t relink(const Trace& trace, const std::vector<Row>& empty_launches,
                   std::vector<Row>& launch) {
  if (empty_launches.empty()) return 0;
  return Relinker(trace, empty_launches, launch).relink();
}

}  // namespace laptime
