// One rank's events as they are to be exported: cut to some steps, and on the job's clock.
#pragma once

#include <functional>
#include <map>

#include "laptime/analysis/job/matched_collectives.h"
#include "laptime/analysis/rank/steps.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/kernel_table.h"

namespace laptime {

/// What matching with the other ranks tells of one call of a collective.
struct MatchedCall {
  const CollectiveKind& kind;
  std::optional<double> bytes;
  std::optional<Nanos> transfer;
  std::optional<Nanos> wait;
  std::optional<int> last_rank;    ///< The rank that it waited for, if it waited.
  std::optional<int> origin_rank;  ///< The rank on which most of that waiting began.
};

/// Returns, for each step of `rank`, whether it is one of `wanted`. Those are counted on `first`,
/// and since another rank's capture may have begun at a different step, the profiler's numbers link
/// them.
std::vector<bool> select_steps(const RankProfile& rank, const RankProfile& first,
                               const NumberSet& wanted);

class Excerpt {
 public:
  /// `position` is the rank's index in `collectives`. `zero` is the time on the job's clock that is
  /// written as 0. If `wanted` is absent, all of the capture is kept.
  Excerpt(const Trace& whole, const MatchedCollectives& collectives, std::uint32_t position,
          Nanos zero, const KernelTable& kernels, const StepOptions& options,
          std::optional<std::vector<bool>> wanted);

  const Trace& trace;
  const RankProfile& rank;
  const Links links;
  const PagedTable<Category> categories;  ///< By work.
  const Steps steps;

  /// Returns a time of the trace as it is to be written.
  [[nodiscard]] Nanos exported(Nanos time) const { return time + shift_; }
  [[nodiscard]] Interval exported(Interval times) const {
    return {exported(times.start), exported(times.end)};
  }
  [[nodiscard]] bool has_step(std::optional<std::size_t> step) const {
    return !wanted_ || (step && (*wanted_)[*step]);
  }
  /// Returns whether device work is kept. It belongs to the step that launched it.
  [[nodiscard]] bool has_work(Row row) const { return has_step(steps.at(links.launched[row])); }
  /// Returns the part of a host span that is kept, if any is.
  [[nodiscard]] std::optional<Interval> kept(Interval span) const;

  /// Returns the match of the rank's collective that has these times in the trace, if one has.
  [[nodiscard]] std::optional<MatchedCall> match_of(Interval times) const;
  /// Calls `visit` with each collective that is kept, and its exported times.
  void for_each_collective(
      const std::function<void(const CollectiveCall&, Interval, const MatchedCall&)>& visit) const;

 private:
  const MatchedCollectives& collectives_;
  std::uint32_t position_;
  Nanos capture_start_;  // in the trace's time; the times of collectives count from it
  Nanos shift_;          // from the trace's time to the exported one
  std::optional<std::vector<bool>> wanted_;                 // by step
  IntervalSet windows_;                                     // the steps that are kept
  std::map<std::pair<Nanos, Nanos>, std::uint32_t> calls_;  // by their start and end
};

}  // namespace laptime
