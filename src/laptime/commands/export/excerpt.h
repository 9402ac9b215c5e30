// One rank's events as they are to be exported: cut to some steps, and on the job's clock.
#pragma once

#include <functional>
#include <map>

#include "laptime/analysis/job/matched_collectives.h"
#include "laptime/analysis/rank/steps.h"

namespace laptime {

/// What matching made of one collective.
struct MatchedCall {
  const CollectiveKind& kind;
  std::optional<double> bytes;
  std::optional<Nanos> transfer;
  std::optional<Nanos> wait;
  std::optional<int> last_rank;    ///< That it waited for, if it waited.
  std::optional<int> origin_rank;  ///< Where most of that waiting began.
};

MatchedCall matched_call(const MatchedCollectives& collectives, CallRef ref);

class Excerpt {
 public:
  /// `zero` is the time on the job's clock that is written as 0. With no `wanted` steps, all of the
  /// capture is kept.
  Excerpt(const Trace& whole, const MatchedCollectives& collectives, std::uint32_t position,
          Nanos zero, const StepOptions& options, std::optional<std::vector<bool>> wanted);

  const Trace& trace;
  const RankProfile& rank;
  const Links links;
  const Steps steps;

  /// A time of the trace as it is written.
  [[nodiscard]] Nanos exported(Nanos time) const { return time + shift_; }
  [[nodiscard]] Interval exported(Interval times) const {
    return {exported(times.start), exported(times.end)};
  }
  [[nodiscard]] bool has_step(std::optional<std::size_t> step) const {
    return !wanted_ || (step && (*wanted_)[*step]);
  }
  /// Work belongs to the step that launched it.
  [[nodiscard]] bool has_work(Row row) const { return has_step(steps.at(links.launched[row])); }
  /// The part of a host span that is kept, if any is.
  [[nodiscard]] std::optional<Interval> kept(Interval span) const;

  /// For work, or a span of the host's, that is one of the rank's collectives.
  [[nodiscard]] std::optional<MatchedCall> match_of(Interval times) const;
  /// Calls `visit` with each collective that is kept, and its exported times.
  void for_each_collective(
      const std::function<void(const CollectiveCall&, Interval, const MatchedCall&)>& visit) const;

 private:
  const MatchedCollectives& meetings_;
  std::uint32_t position_;
  Nanos origin_;
  Nanos shift_;
  std::optional<std::vector<bool>> wanted_;
  Windows windows_;
  std::map<std::pair<Nanos, Nanos>, std::uint32_t> calls_;
};

/// A format that excerpts are written in.
class Exporter {
 public:
  Exporter() = default;
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  virtual ~Exporter() = default;

  virtual void add(const Excerpt& excerpt, const Clock& clock) = 0;
  /// The file appears only now.
  virtual void finish() = 0;
};

}  // namespace laptime
