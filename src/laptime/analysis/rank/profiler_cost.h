// Estimates what the profiler added to the host's time, from the events that it recorded.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"

namespace laptime {

class ProfilerCost {
 public:
  /// `properties` are the profile's, which tell what was recorded.
  ProfilerCost(const TracedRank& rank, const std::map<std::string, std::string>& properties);

  /// Returns the cost within a stretch of the host's own time. Stretches must come in order.
  Nanos of_host(Interval stretch);
  /// Returns the cost within the duration of a kernel in a graph.
  [[nodiscard]] static Nanos of_replayed(Nanos kernel);
  /// Returns the cost within the gap before a kernel.
  [[nodiscard]] static Nanos of_gap(Nanos gap);
  /// Returns the cost within the time that a launch took to reach an idle device.
  [[nodiscard]] static Nanos of_latency(const Call& launch, Nanos latency);

 private:
  /// How far the events of one thread have been counted.
  struct Cursor {
    LaneId lane{};
    std::size_t next_operator = 0;
    std::size_t next_frame = 0;
    std::size_t next_allocation = 0;
    std::size_t next_call = 0;
  };

  [[nodiscard]] double cost_of_calls(Interval stretch, Cursor& cursor);

  const Trace& trace_;
  double slowness_;  // of this host, against the reference
  double operator_cost_ = 0;
  double shapes_cost_ = 0;
  std::span<const Nanos> step_ends_;  // where the profiler itself moves to the next step
  std::vector<Cursor> cursors_;

  Interval in_graph_launch_;  // the part of the latest one that is the profiler's
  // What did not fit into the stretches so far: of the most that events can cost, and of the costs
  // that are added.
  double most_ns_ = 0;
  double owed_ns_ = 0;
};

}  // namespace laptime
