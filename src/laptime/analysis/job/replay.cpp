#include "laptime/analysis/job/replay.h"

#include "laptime/base/sorted.h"

namespace laptime {
namespace {

double mean_steady_step(const RankProfile& rank, const std::vector<Nanos>& times) {
  double total = 0;
  Nanos previous{};
  for (std::size_t i = 0; i < times.size(); ++i) {
    const GraphNode& node = rank.graph.nodes[i];
    if (node.kind != NodeKind::kBoundary) continue;
    if (node.index > 0 && rank.is_steady(node.index - 1)) total += to_double(times[i] - previous);
    previous = times[i];
  }
  return total / static_cast<double>(rank.steady_count());
}

}  // namespace

void JobGraph::for_each_meeting(NodeRef ref, auto&& visit) const {
  using CallAndMeeting = std::pair<std::uint32_t, std::uint32_t>;
  for (const CallAndMeeting& seat :
       rows_with(seats_[ref.rank], &CallAndMeeting::first, node(ref).index)) {
    visit(seat.second);
  }
}

JobGraph::JobGraph(const MatchedCollectives& collectives)
    : meetings_(collectives),
      ranks_(collectives.ranks),
      holders_(ranks_.size()),
      seats_(ranks_.size()) {
  const std::vector<MatchedCollective>& all = collectives.matching.collectives;
  for (std::uint32_t meeting = 0; meeting < all.size(); ++meeting) {
    for (const CallRef ref : all[meeting].calls) seats_[ref.rank].emplace_back(ref.call, meeting);
  }
  std::vector<std::pair<Nanos, NodeRef>> timed;
  for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
    std::ranges::sort(seats_[rank]);
    for (std::uint32_t i = 0; i < ranks_[rank].graph.nodes.size(); ++i) {
      timed.emplace_back(time_of({rank, i}), NodeRef{rank, i});
      holders_[rank].push_back({rank, node({rank, i}).held_by});
    }
  }
  std::ranges::sort(timed);
  order_.reserve(timed.size());
  std::vector<std::optional<NodeRef>> last_arrivals(all.size());
  for (const auto& entry : timed) {
    const NodeRef ref = order_.emplace_back(entry.second);
    NodeRef& holder = holders_[ref.rank][ref.node];
    if (node(ref).kind == NodeKind::kArrival) {
      for_each_meeting(ref, [&](std::uint32_t meeting) { last_arrivals[meeting] = ref; });
    } else if (node(ref).kind == NodeKind::kDeparture) {
      for_each_meeting(ref, [&](std::uint32_t meeting) {
        const std::optional<NodeRef> last = last_arrivals[meeting];
        if (last && time_of(*last) > time_of(holder)) holder = *last;
      });
    }
  }
}

std::vector<double> JobGraph::play(Nanos GraphEdge::*length, auto&& depart) const {
  Times times;
  for (const RankProfile& rank : ranks_) times.emplace_back(rank.graph.nodes.size());
  std::vector<Nanos> last_arrivals(meetings_.matching.collectives.size());
  for (const NodeRef ref : order_) {
    std::vector<Nanos>& own = times[ref.rank];
    Nanos& time = own[ref.node];
    for (const GraphEdge& edge :
         rows_with(ranks_[ref.rank].graph.edges, &GraphEdge::to, ref.node)) {
      time = std::max(time, own[edge.from] + edge.*length);
    }
    if (node(ref).kind == NodeKind::kArrival) {
      for_each_meeting(ref, [&](auto i) { last_arrivals[i] = std::max(last_arrivals[i], time); });
    } else if (node(ref).kind == NodeKind::kDeparture) {
      const Nanos arrival = own[node(ref).held_by];
      Nanos last = arrival;
      for_each_meeting(ref, [&](auto i) { last = std::max(last, last_arrivals[i]); });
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
  return play(&GraphEdge::length, [&](NodeRef ref, Nanos arrival, Nanos) {
    const Nanos whole = node(ref).time - node({ref.rank, node(ref).held_by}).time;
    const auto transfer = meetings_.outcomes[{ref.rank, node(ref).index}].transfer;
    return arrival + std::min(whole, transfer.value_or(whole));
  });
}

std::vector<double> JobGraph::without_comm() const {
  return play(&GraphEdge::length, [](NodeRef, Nanos arrival, Nanos) { return arrival; });
}

std::vector<double> JobGraph::without_host() const {
  return play(&GraphEdge::without_host, [&](NodeRef ref, Nanos, Nanos last_arrival) {
    const Nanos after_last = time_of(ref) - time_of(held_by(ref));
    const CallOutcome& outcome = meetings_.outcomes[{ref.rank, node(ref).index}];
    if (!outcome.transfer) return last_arrival + after_last;
    // Where the clocks cannot show the last rank arriving in time, the waiting must still go.
    const Clock& theirs = meetings_.clocks[outcome.last.rank];
    const bool shown = theirs.frame == meetings_.clocks[ref.rank].frame &&
                       theirs.start + call_of(ranks_, outcome.last).start <= time_of(ref);
    return last_arrival + (shown ? after_last : std::min(after_last, *outcome.transfer));
  });
}

}  // namespace laptime
