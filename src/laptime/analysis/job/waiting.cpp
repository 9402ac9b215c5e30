#include "laptime/analysis/job/waiting.h"

#include <map>

namespace laptime {
namespace {

class WaitAnalyser {
 public:
  WaitAnalyser(Ranks ranks, const Matching& matching, std::span<const Clock> clocks,
               Outcomes& outcomes)
      : ranks_(ranks), matching_(matching), clocks_(clocks), outcomes_(outcomes) {}

  /// Gives each call of a collective its transfer time, its size and the call that arrived last.
  void assign_transfer(const MatchedCollective& collective) {
    const CallRef shortest = std::ranges::min(
        collective.calls, {}, [&](CallRef ref) { return call_of(ranks_, ref).length(); });
    const Nanos transfer = call_of(ranks_, shortest).length();
    const bool point_to_point = kind_of(ranks_, shortest).has_peers();
    const bool one_to_one =
        point_to_point || kind_of(ranks_, collective.calls[0]).line.operation == "send";
    double bytes = -1;
    for (const CallRef ref : collective.calls) bytes = std::max(bytes, outcomes_[ref].bytes);
    // NCCL's default buffer for each channel.
    constexpr double kSendBufferBytes = 4 << 20;
    const bool is_buffered =
        kind_of(ranks_, shortest).line.operation == "send" && bytes <= kSendBufferBytes;
    for (const CallRef ref : collective.calls) {
      CallOutcome& outcome = outcomes_[ref];
      outcome.is_buffered = is_buffered;
      if (!point_to_point) outcome.bytes = bytes;
      outcome.whole =
          one_to_one || collective.calls.size() >= matching_.communicator_of(ranks_, ref).devices;
      // A batch is matched with several peers, and a short one among them need not have been the
      // last.
      CallRef peer = collective.calls[0];
      if (peer == ref) peer = collective.calls[1];
      if (!point_to_point) {
        outcome.last = shortest;
      } else if (!outcome.transfer || lateness(peer, ref) > lateness(outcome.last, ref)) {
        outcome.last = peer;
      }
      outcome.transfer = std::min(outcome.transfer.value_or(transfer), transfer);
    }
  }

  /// Works out how long each of a rank's matched calls waited.
  void measure_waits(std::uint32_t rank) {
    const CollectiveTable& table = ranks_[rank].collectives;
    std::vector<std::pair<Nanos, std::uint32_t>> by_start;
    for (std::uint32_t i = 0; i < table.calls.size(); ++i) {
      by_start.emplace_back(table.calls[i].start, i);
    }
    std::ranges::sort(by_start);
    std::vector<Nanos> waited_until(table.exposures.size());
    for (const auto& [start, i] : by_start) {
      const CollectiveCall& call = table.calls[i];
      CallOutcome& outcome = outcomes_[{rank, i}];
      if (!outcome.transfer) continue;
      const Interval wait{start, call.end - *outcome.transfer};
      Nanos& until = waited_until[table.kind_of(call).ledger];
      outcome.exposed_wait = table.exposed(call, wait);
      outcome.own_wait = intersect(wait, {until, wait.end}).length();
      outcome.origin = outcome.last.rank;
      until = std::max(until, wait.end);
    }
  }

  /// Traces each wait back to the rank that first caused it. A wait is traced after the earlier
  /// waits of the rank that it waited for, an order that needs no clock. Only calls that were
  /// matched wrongly can form a cycle, and they are then taken as they come.
  void trace_origins() {
    std::vector<std::uint32_t> next(ranks_.size());  // each rank's first call that is not traced
    std::vector<bool> on_stack(ranks_.size());
    for (std::uint32_t first = 0; first < ranks_.size(); ++first) {
      const auto calls = static_cast<std::uint32_t>(ranks_[first].collectives.calls.size());
      // Each goal is to trace all of one rank's calls before the given one.
      std::vector<CallRef> goals{{first, calls}};
      while (!goals.empty()) {
        const CallRef goal = goals.back();
        const CallRef ref{goal.rank, next[goal.rank]};
        on_stack[ref.rank] = ref.call < goal.call;
        if (!on_stack[ref.rank]) {
          goals.pop_back();
          continue;
        }
        const CallOutcome& outcome = outcomes_[ref];
        const bool waited = outcome.transfer && outcome.transfer < call_of(ranks_, ref).length();
        if (waited && !on_stack[outcome.last.rank] && next[outcome.last.rank] < outcome.last.call) {
          goals.push_back(outcome.last);
          continue;
        }
        if (waited) trace_origin(ref);
        ++next[ref.rank];
      }
    }
  }

 private:
  [[nodiscard]] Nanos start_of(CallRef ref) const {
    return clocks_[ref.rank].estimated_start + call_of(ranks_, ref).start;
  }

  /// Returns a key that is greatest for the peer that most likely delayed `ref`. A peer that
  /// arrived only after `ref` had ended cannot have. Where the clocks cannot be compared, the
  /// shortest call arrived last.
  [[nodiscard]] std::pair<bool, Nanos> lateness(CallRef peer, CallRef ref) const {
    if (clocks_[peer.rank].frame != clocks_[ref.rank].frame) {
      return {true, -call_of(ranks_, peer).length()};
    }
    const bool in_time = start_of(peer) <= start_of(ref) + call_of(ranks_, ref).length();
    if (in_time) return {true, start_of(peer)};
    return {false, -start_of(peer)};
  }

  [[nodiscard]] bool involves(CallRef ref, std::uint32_t rank) const {
    const CollectiveKind& kind = kind_of(ranks_, ref);
    if (!kind.has_peers()) {
      return std::ranges::binary_search(matching_.communicator_of(ranks_, ref).members, rank);
    }
    return std::ranges::count(kind.sends_to, ranks_[rank].rank) > 0 ||
           std::ranges::count(kind.receives_from, ranks_[rank].rank) > 0;
  }

  /// Returns how long the rank of `ref` waited, by origin, between its last collective with the
  /// rank `other` and `ref`.
  [[nodiscard]] std::map<std::uint32_t, double> waits_since_collective_with(
      CallRef ref, std::uint32_t other) const {
    std::map<std::uint32_t, double> waits;
    const Nanos arrival = call_of(ranks_, ref).start;
    bool reached_other = false;
    while (!reached_other && ref.call > 0) {
      --ref.call;
      const CallOutcome& outcome = outcomes_[ref];
      reached_other = outcome.transfer && involves(ref, other);
      // A batch may have gone on waiting for a third rank after it was done with `other`.
      if (reached_other && (!kind_of(ranks_, ref).has_peers() || outcome.last.rank == other)) break;
      if (outcome.exposed_wait == 0ns || call_of(ranks_, ref).end > arrival) continue;
      waits[outcome.origin] += to_double(outcome.exposed_wait) * outcome.inherited;
      waits[outcome.last.rank] += to_double(outcome.exposed_wait) * (1 - outcome.inherited);
    }
    return waits;
  }

  /// The rank that arrived last passes on whatever it waited beyond what this rank did, since their
  /// previous collective.
  void trace_origin(CallRef ref) {
    CallOutcome& outcome = outcomes_[ref];
    const auto theirs = waits_since_collective_with(outcome.last, ref.rank);
    if (theirs.empty()) return;
    auto ours = waits_since_collective_with(ref, outcome.last.rank);
    double excess = 0;
    for (const auto& [origin, wait] : theirs) excess += wait;
    for (const auto& [origin, wait] : ours) excess -= wait;
    const auto largest = std::ranges::max_element(
        theirs, {}, [&](const auto& entry) { return entry.second - ours[entry.first]; });
    if (excess <= 0 || largest->first == ref.rank) return;
    const Nanos wait = call_of(ranks_, ref).length() - outcome.transfer.value();
    outcome.origin = largest->first;
    outcome.inherited = static_cast<float>(std::min(1.0, excess / to_double(wait)));
  }

  Ranks ranks_;
  const Matching& matching_;
  std::span<const Clock> clocks_;
  Outcomes& outcomes_;
};

}  // namespace

Outcomes::Outcomes(Ranks ranks, const Matching& matching, std::span<const Clock> clocks) {
  for (const RankProfile& rank : ranks) by_rank_.emplace_back(rank.collectives.calls.size());
  for_each_call(ranks, [&](CallRef ref) {
    (*this)[ref].bytes =
        kind_of(ranks, ref).nominal_bytes(matching.communicator_of(ranks, ref).group.size);
  });
  WaitAnalyser analyser(ranks, matching, clocks, *this);
  for (const MatchedCollective& collective : matching.collectives) {
    analyser.assign_transfer(collective);
  }
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) analyser.measure_waits(rank);
  analyser.trace_origins();
}

}  // namespace laptime
