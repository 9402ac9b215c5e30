#include "laptime/analysis/replay/replay.h"

#include <numeric>

#include "laptime/base/check.h"

namespace laptime {
namespace {

class Simulator {
 public:
  Simulator(const JoinedGraph& graph, const GraphEdit& edit)
      : graph_(graph), edit_(edit), last_arrivals_(graph.collective_count) {
    CHECK(edit.edges.size() == graph.ranks.size());
    for (std::size_t i = 0; i < graph.ranks.size(); ++i) {
      const JoinedRank& rank = graph.ranks[i];
      RankState& state = ranks_.emplace_back();
      state.times.resize(rank.node_count);
      if (edit.waiting == Waiting::kAsRecorded) state.start = rank.start;
      state.first_edges.resize(rank.node_count + 1);
      for (const ReplayEdge& edge : edit.edges[i]) ++state.first_edges[edge.to + 1];
      std::partial_sum(state.first_edges.begin(), state.first_edges.end(),
                       state.first_edges.begin());
    }
  }

  void run_round() {
    for (RankState& state : ranks_) state.times_before = state.times;
    auto next = graph_.collective_nodes.begin();
    for (const NodeRef ref : graph_.order) {
      Nanos time = earliest_time(ref);
      if (next != graph_.collective_nodes.end() && next->ref == ref) {
        if (next->is_departure) {
          time = departure_time(*next);
        } else {
          note_arrival(*next, time);
        }
        ++next;
      }
      ranks_[ref.rank].times[ref.node] = std::min(time, kLatestTime / 2);
    }
  }

  [[nodiscard]] StepLengths step_lengths() const {
    StepLengths lengths(ranks_.size());
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      const std::vector<Nanos>& times = ranks_[rank].times;
      const double stretch = edit_.rounds > 1 ? stretch_of(rank) : 1;
      for (const StepNodes& step : graph_.ranks[rank].steps) {
        lengths[rank].push_back(stretch * to_double(times[step.end] - times[step.start]));
      }
    }
    return lengths;
  }

 private:
  struct RankState {
    Nanos start{};
    std::vector<std::uint32_t> first_edges;  // by node, with one more for the end
    std::vector<Nanos> times;
    std::vector<Nanos> times_before;  // in the round before
  };

  /// A stream that needs longer for a round than the steps took is falling behind, and will set
  /// their pace in the end. Returns the factor on them that this comes to.
  [[nodiscard]] double stretch_of(std::size_t rank) const {
    const RankState& state = ranks_[rank];
    Nanos of_steps{};
    Nanos longest{};
    for (const ReplayEdge& edge : edit_.edges[rank]) {
      if (!edge.is_carried || edge.from == 0) continue;
      const Nanos round = state.times[edge.from] - state.times_before[edge.from];
      longest = std::max(longest, round);
      if (edge.to == 0) of_steps = round;
    }
    return share(longest, of_steps).value_or(1);
  }

  [[nodiscard]] Nanos earliest_time(NodeRef ref) const {
    const RankState& state = ranks_[ref.rank];
    Nanos time = state.start;
    for (std::size_t i = state.first_edges[ref.node]; i < state.first_edges[ref.node + 1]; ++i) {
      const ReplayEdge& edge = edit_.edges[ref.rank][i];
      const std::vector<Nanos>& times = edge.is_carried ? state.times_before : state.times;
      time = std::max(time, times[edge.from] + edge.length);
    }
    return time;
  }

  void note_arrival(const CollectiveNode& arrival, Nanos time) {
    for (const std::uint32_t index : arrival.collectives) {
      last_arrivals_[index] = std::max(last_arrivals_[index], time);
    }
  }

  [[nodiscard]] Nanos departure_time(const CollectiveNode& departure) const {
    const Nanos own = ranks_[departure.ref.rank].times[departure.arrival];
    Nanos last = own;
    for (const std::uint32_t index : departure.collectives) {
      last = std::max(last, last_arrivals_[index]);
    }
    const double factor = edit_.transfer_factor ? edit_.transfer_factor(departure) : 1;
    const auto scaled = [&](Nanos time) { return to_nanos(factor * to_double(time)); };
    switch (edit_.waiting) {
      case Waiting::kAsRecorded: return last + scaled(departure.after_last);
      case Waiting::kForAll: return last + scaled(departure.after_all);
      case Waiting::kForTransfer: return own + scaled(departure.transfer);
      default: return own;
    }
  }

  const JoinedGraph& graph_;
  const GraphEdit& edit_;
  std::vector<RankState> ranks_;
  std::vector<Nanos> last_arrivals_;  // by matched collective
};

}  // namespace

StepLengths replay(const JoinedGraph& graph, const GraphEdit& edit) {
  Simulator simulator(graph, edit);
  for (int round = 0; round < edit.rounds; ++round) simulator.run_round();
  return simulator.step_lengths();
}

}  // namespace laptime
