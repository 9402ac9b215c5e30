#include "laptime/analysis/replay/join.h"

#include "laptime/base/sorted.h"

namespace laptime {
namespace {

/// A rank that is to be joined.
struct RankNodes {
  std::uint32_t position;  // among all ranks
  std::span<const GraphNode> nodes;
};

std::vector<StepNodes> steady_steps(const RankProfile& rank, std::span<const GraphNode> nodes) {
  std::vector<StepNodes> steps;
  std::uint32_t previous = 0;
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].kind != NodeKind::kBoundary) continue;
    // A boundary's index is that of the step which begins there.
    const std::uint32_t next = nodes[i].index;
    if (next > 0 && rank.is_steady(next - 1)) steps.push_back({next - 1, previous, i});
    previous = i;
  }
  return steps;
}

class Joiner {
 public:
  /// Unless the ranks `are_linked`, none waits for another.
  Joiner(const MatchedCollectives& collectives, std::vector<RankNodes> members, bool are_linked)
      : collectives_(collectives),
        members_(std::move(members)),
        are_linked_(are_linked),
        memberships_(collectives.ranks.size()) {
    if (!are_linked) return;
    const std::vector<MatchedCollective>& all = collectives.matching.collectives;
    for (std::uint32_t index = 0; index < all.size(); ++index) {
      for (const CallRef ref : all[index].calls) {
        memberships_[ref.rank].emplace_back(ref.call, index);
      }
    }
    for (auto& of_rank : memberships_) std::ranges::sort(of_rank);
    graph_.collective_count = all.size();
    last_arrivals_.resize(all.size());
  }

  JoinedGraph join() && {
    Nanos earliest = kLatestTime;
    for (const RankNodes& member : members_) earliest = std::min(earliest, clock(member).start);
    std::vector<std::pair<Nanos, NodeRef>> timed;
    for (std::uint32_t rank = 0; rank < members_.size(); ++rank) {
      const RankNodes& member = members_[rank];
      graph_.ranks.push_back({member.nodes.size(), clock(member).start - earliest,
                              steady_steps(collectives_.ranks[member.position], member.nodes)});
      for (std::uint32_t i = 0; i < member.nodes.size(); ++i) {
        timed.emplace_back(time_of({rank, i}), NodeRef{rank, i});
      }
    }
    std::ranges::stable_sort(timed, {}, [](const auto& one) { return one.first; });
    graph_.order.reserve(timed.size());
    for (const auto& [time, ref] : timed) {
      graph_.order.push_back(ref);
      const NodeKind kind = node(ref).kind;
      if (kind == NodeKind::kArrival || kind == NodeKind::kDeparture) add_collective_node(ref);
    }
    return std::move(graph_);
  }

 private:
  /// A call of a rank, and the index of a matched collective that it is part of.
  using Membership = std::pair<std::uint32_t, std::uint32_t>;

  [[nodiscard]] const Clock& clock(const RankNodes& member) const {
    return collectives_.clocks[member.position];
  }
  [[nodiscard]] const GraphNode& node(NodeRef ref) const {
    return members_[ref.rank].nodes[ref.node];
  }
  [[nodiscard]] Nanos time_of(NodeRef ref) const {
    return clock(members_[ref.rank]).start + node(ref).time;
  }

  void add_collective_node(NodeRef ref) {
    CollectiveNode added{.ref = ref,
                         .call = node(ref).index,
                         .is_departure = node(ref).kind == NodeKind::kDeparture};
    for (const Membership& membership : equal_range_by(memberships_[members_[ref.rank].position],
                                                       &Membership::first, added.call)) {
      added.collectives.push_back(membership.second);
      if (!added.is_departure) last_arrivals_[membership.second] = ref;
    }
    if (added.is_departure) describe_departure(added);
    graph_.collective_nodes.push_back(std::move(added));
  }

  void describe_departure(CollectiveNode& departure) const {
    const NodeRef ref = departure.ref;
    const RankNodes& member = members_[ref.rank];
    departure.arrival = node(ref).held_by;
    departure.last_arrival = {ref.rank, departure.arrival};
    const Nanos whole = time_of(ref) - time_of(departure.last_arrival);
    for (const std::uint32_t index : departure.collectives) {
      const std::optional<NodeRef> last = last_arrivals_[index];
      if (last && time_of(*last) > time_of(departure.last_arrival)) departure.last_arrival = *last;
    }
    departure.after_all = departure.after_last = time_of(ref) - time_of(departure.last_arrival);
    const CallOutcome& outcome = collectives_.outcomes[{member.position, departure.call}];
    departure.transfer = std::min(whole, outcome.transfer.value_or(whole));
    if (!outcome.transfer || !are_linked_) return;
    const Clock& theirs = collectives_.clocks[outcome.last.rank];
    const bool arrived_in_time =
        theirs.frame == clock(member).frame &&
        theirs.start + call_of(collectives_.ranks, outcome.last).start <= time_of(ref);
    if (!arrived_in_time) departure.after_all = std::min(departure.after_last, *outcome.transfer);
  }

  const MatchedCollectives& collectives_;
  std::vector<RankNodes> members_;
  bool are_linked_;
  std::vector<std::vector<Membership>> memberships_;   // by position, and then sorted
  std::vector<std::optional<NodeRef>> last_arrivals_;  // so far, by matched collective
  JoinedGraph graph_;
};

/// Returns what tells each step of a rank's step graph from its others, on any rank.
std::vector<std::uint32_t> step_numbers(const RankProfile& rank) {
  std::vector<std::uint32_t> numbers;
  for (const GraphNode& node : rank.step_graph.nodes) {
    if (node.kind != NodeKind::kBoundary || node.index == 0) continue;
    numbers.push_back(rank.steps[node.index - 1].number.value_or(node.index - 1));
  }
  return numbers;
}

}  // namespace

std::optional<JoinedGraph> join_captures(const MatchedCollectives& collectives) {
  std::vector<RankNodes> members;
  for (std::uint32_t position = 0; position < collectives.ranks.size(); ++position) {
    members.push_back({position, collectives.ranks[position].graph.nodes});
    if (members.back().nodes.empty()) return std::nullopt;
  }
  return Joiner(collectives, std::move(members), true).join();
}

std::optional<JoinedGraph> join_steps(const MatchedCollectives& collectives,
                                      const Selection& selection) {
  const Ranks ranks = collectives.ranks;
  const std::vector<std::uint32_t> of_first = step_numbers(ranks.front());
  std::vector<RankNodes> members;
  bool are_linked = true;
  for (std::uint32_t position = 0; position < ranks.size(); ++position) {
    const RankProfile& rank = ranks[position];
    are_linked = are_linked && selection.has(rank) && step_numbers(rank) == of_first;
    if (!selection.has(rank)) continue;
    if (steady_steps(rank, rank.step_graph.nodes).empty()) return std::nullopt;
    members.push_back({position, rank.step_graph.nodes});
  }
  return Joiner(collectives, std::move(members), are_linked).join();
}

}  // namespace laptime
