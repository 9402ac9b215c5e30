#include "laptime/analysis/replay/job_graph.h"

#include "laptime/base/check.h"
#include "laptime/base/sorted.h"

namespace laptime {
namespace {

double mean_steady_step(const RankProfile& rank, const std::vector<Nanos>& times) {
  double total = 0;
  for (const StepNodes step : steady_step_nodes(rank)) {
    total += to_double(times[step.end] - times[step.start]);
  }
  return total / static_cast<double>(rank.steady_count());
}

}  // namespace

std::vector<StepNodes> steady_step_nodes(const RankProfile& rank) {
  std::vector<StepNodes> steps;
  std::uint32_t previous = 0;
  for (std::uint32_t i = 0; i < rank.graph.nodes.size(); ++i) {
    const GraphNode& node = rank.graph.nodes[i];
    if (node.kind != NodeKind::kBoundary) continue;
    // A boundary's index is that of the step which begins there.
    if (node.index > 0 && rank.is_steady(node.index - 1)) steps.push_back({previous, i});
    previous = i;
  }
  CHECK(std::ssize(steps) == rank.steady_count());
  return steps;
}

void JobGraph::for_each_collective(NodeRef ref, auto&& visit) const {
  for (const Membership& membership :
       equal_range_by(memberships_[ref.rank], &Membership::first, node(ref).index)) {
    visit(membership.second);
  }
}

JobGraph::JobGraph(const MatchedCollectives& collectives)
    : collectives_(collectives),
      ranks_(collectives.ranks),
      held_by_(ranks_.size()),
      memberships_(ranks_.size()) {
  const std::vector<MatchedCollective>& all = collectives.matching.collectives;
  for (std::uint32_t index = 0; index < all.size(); ++index) {
    for (const CallRef ref : all[index].calls) memberships_[ref.rank].emplace_back(ref.call, index);
  }
  std::vector<std::pair<Nanos, NodeRef>> timed;
  for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
    std::ranges::sort(memberships_[rank]);
    for (std::uint32_t i = 0; i < ranks_[rank].graph.nodes.size(); ++i) {
      timed.emplace_back(time_of({rank, i}), NodeRef{rank, i});
      held_by_[rank].push_back({rank, node({rank, i}).held_by});
    }
  }
  std::ranges::sort(timed);
  order_.reserve(timed.size());
  std::vector<std::optional<NodeRef>> last_arrivals(all.size());
  for (const auto& timed_node : timed) {
    const NodeRef ref = timed_node.second;
    order_.push_back(ref);
    NodeRef& blocker = held_by_[ref.rank][ref.node];
    if (node(ref).kind == NodeKind::kArrival) {
      for_each_collective(ref, [&](std::uint32_t index) { last_arrivals[index] = ref; });
    } else if (node(ref).kind == NodeKind::kDeparture) {
      for_each_collective(ref, [&](std::uint32_t index) {
        const std::optional<NodeRef> last = last_arrivals[index];
        if (last && time_of(*last) > time_of(blocker)) blocker = *last;
      });
    }
  }
}

std::vector<double> JobGraph::replay(Nanos GraphEdge::*length, auto&& depart) const {
  std::vector<std::vector<Nanos>> times;  // by rank and node
  for (const RankProfile& rank : ranks_) times.emplace_back(rank.graph.nodes.size());
  std::vector<Nanos> last_arrivals(collectives_.matching.collectives.size());
  for (const NodeRef ref : order_) {
    std::vector<Nanos>& own = times[ref.rank];
    Nanos& time = own[ref.node];
    for (const GraphEdge& edge :
         equal_range_by(ranks_[ref.rank].graph.edges, &GraphEdge::to, ref.node)) {
      time = std::max(time, own[edge.from] + edge.*length);
    }
    if (node(ref).kind == NodeKind::kArrival) {
      for_each_collective(ref,
                          [&](auto i) { last_arrivals[i] = std::max(last_arrivals[i], time); });
    } else if (node(ref).kind == NodeKind::kDeparture) {
      const Nanos arrival = own[node(ref).held_by];
      Nanos last = arrival;
      for_each_collective(ref, [&](auto i) { last = std::max(last, last_arrivals[i]); });
      time = std::min(depart(ref, arrival, last), kLatestTime);
    }
  }
  std::vector<double> steps;
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    steps.push_back(mean_steady_step(ranks_[rank], times[rank]));
  }
  return steps;
}

std::vector<double> JobGraph::without_waiting() const {
  return replay(&GraphEdge::length, [&](NodeRef ref, Nanos arrival, Nanos) {
    const Nanos whole = node(ref).time - node({ref.rank, node(ref).held_by}).time;
    const auto transfer = collectives_.outcomes[{ref.rank, node(ref).index}].transfer;
    return arrival + std::min(whole, transfer.value_or(whole));
  });
}

std::vector<double> JobGraph::without_comm() const {
  return replay(&GraphEdge::length, [](NodeRef, Nanos arrival, Nanos) { return arrival; });
}

std::vector<double> JobGraph::without_host() const {
  return replay(&GraphEdge::without_host, [&](NodeRef ref, Nanos, Nanos last_arrival) {
    const Nanos after_last = time_of(ref) - time_of(held_by(ref));
    const CallOutcome& outcome = collectives_.outcomes[{ref.rank, node(ref).index}];
    if (!outcome.transfer) return last_arrival + after_last;
    // Where the clocks cannot show the last rank arriving in time, the waiting must still go.
    const Clock& theirs = collectives_.clocks[outcome.last.rank];
    const bool arrived_in_time = theirs.frame == collectives_.clocks[ref.rank].frame &&
                                 theirs.start + call_of(ranks_, outcome.last).start <= time_of(ref);
    if (arrived_in_time) return last_arrival + after_last;
    return last_arrival + std::min(after_last, *outcome.transfer);
  });
}

}  // namespace laptime
