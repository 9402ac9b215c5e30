// Calls are sorted into channels. All ranks must go through the calls of a channel in one order:
// they are a group's collectives, or what one rank sends to another. Each channel is then paired up
// by itself.
#include "laptime/analysis/job/matching.h"

#include <map>
#include <set>
#include <utility>

#include "laptime/analysis/job/pairing.h"
#include "laptime/analysis/job/rank_inventory.h"
#include "laptime/analysis/job/subgroups.h"

namespace laptime {
namespace {

/// One device of one rank.
struct Participant {
  std::uint32_t rank;
  std::size_t ledger;

  auto operator<=>(const Participant&) const = default;
};

using Channel = std::map<Participant, std::vector<CallRecord>>;

/// The sends of one rank to another, and their receives.
struct Route {
  std::vector<CallRecord> sends;
  std::vector<CallRecord> receives;
};

/// The profiler cuts a long list of ranks to its first ranks and its last. This restores the list
/// if it has one stride, and otherwise clears it.
void complete_ranks(ProcessGroup& group) {
  if (group.size == 0) group.size = static_cast<int>(group.ranks.size());
  if (std::ssize(group.ranks) == group.size) return;
  const std::vector<int> listed = std::exchange(group.ranks, {});
  if (listed.size() <= 2 || std::ssize(listed) > group.size || group.size > kMaxRanks) return;
  const std::int64_t stride = std::int64_t{listed[1]} - listed[0];
  if (listed[0] + stride * (group.size - 1) != listed.back()) return;
  std::vector<int> whole;
  for (int i = 0; i < group.size; ++i) whole.push_back(static_cast<int>(listed[0] + i * stride));
  if (std::equal(listed.begin(), listed.end() - 1, whole.begin())) group.ranks = std::move(whole);
}

bool is_identified(const ProcessGroup& group) {
  return !group.name.empty() || !group.ranks.empty();
}

/// Scores how complete a rank's trace is. Only the ranks with the best score are matched, since the
/// collectives of a rank with no whole step, or with no device work, are not comparable with
/// theirs.
int completeness(const RankProfile& rank) {
  int score = 0;
  if (!rank.doubtful) score += 2;
  if (!rank.devices.empty()) score += 1;
  return score;
}

/// Returns whether the operation is a plain send or receive, whether or not it names its peer.
bool is_send_or_receive(const CollectiveKind& kind) {
  return kind.line.operation == "send" || kind.line.operation == "recv";
}

class Matcher {
 public:
  explicit Matcher(Ranks ranks) : ranks_(ranks) {
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      positions_[ranks[rank].rank] = rank;
      best_completeness_ = std::max(best_completeness_, completeness(ranks[rank]));
    }
  }

  Matching match() && {
    for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) sort_calls(rank);
    for (const auto& [key, channel] : channels_) match_channel(key, channel);
    for (const auto& [key, route] : routes_) {
      const auto& [communicator, sender, receiver] = key;
      for (const auto& [i, j] : pair_calls(route.sends, route.receives)) {
        result_.collectives.push_back(
            {{{sender, route.sends[i].call}, {receiver, route.receives[j].call}}});
      }
    }
    complete_communicators();
    return std::move(result_);
  }

 private:
  /// A communicator, and a signature. A group with no name has a channel for each signature; the
  /// signature of a named group's one channel is 0.
  using ChannelKey = std::pair<std::uint32_t, std::uint32_t>;

  std::uint32_t intern_communicator(ProcessGroup group) {
    const auto [known, is_new] =
        communicator_ids_.try_emplace(std::tuple(group.name, group.ranks, group.size),
                                      static_cast<std::uint32_t>(result_.communicators.size()));
    if (is_new) result_.communicators.push_back({std::move(group)});
    return known->second;
  }

  /// Returns an id, never 0, for the operation and, if every rank must give the same size, that
  /// size.
  std::uint32_t signature(const CollectiveKind& kind) {
    const std::string& operation = kind.line.operation;
    std::optional<std::int64_t> size;
    if (operation == "all_reduce" || operation == "broadcast") size = kind.bytes_in;
    const auto next = static_cast<std::uint32_t>(signatures_.size() + 1);
    return signatures_.try_emplace({operation, size}, next).first->second;
  }

  /// Returns the positions of the `named` peers that were traced. If the call has a peer that it
  /// does not name (`implied`), a job of two ranks leaves no doubt which it is.
  [[nodiscard]] std::vector<std::uint32_t> peers(const std::vector<int>& named, bool implied,
                                                 std::uint32_t rank) const {
    if (implied && ranks_.size() == 2 && ranks_[0].world_size().value_or(2) == 2) return {1 - rank};
    std::vector<std::uint32_t> traced;
    for (const int peer : named) {
      const auto found = positions_.find(peer);
      if (found != positions_.end() && found->second != rank) traced.push_back(found->second);
    }
    return traced;
  }

  /// Returns the lists that calls of this kind belong on.
  std::vector<std::vector<CallRecord>*> lists_for(const CollectiveKind& kind, std::uint32_t rank,
                                                  std::uint32_t communicator) {
    const std::string& operation = kind.line.operation;
    if (!kind.has_peers() && !is_send_or_receive(kind)) {
      ChannelKey key(communicator, 0);
      if (!is_identified(kind.group)) key.second = signature(kind);
      return {&channels_[key][{rank, kind.ledger}]};
    }
    std::vector<std::vector<CallRecord>*> lists;
    for (const auto peer : peers(kind.sends_to, !kind.has_peers() && operation == "send", rank)) {
      lists.push_back(&routes_[{communicator, rank, peer}].sends);
    }
    for (const auto peer :
         peers(kind.receives_from, !kind.has_peers() && operation == "recv", rank)) {
      lists.push_back(&routes_[{communicator, peer, rank}].receives);
    }
    return lists;
  }

  void sort_calls(std::uint32_t rank) {
    const RankProfile& profile = ranks_[rank];
    const CollectiveTable& table = profile.collectives;
    std::vector<std::uint32_t>& communicators = result_.communicator_of_kind.emplace_back();
    std::vector<std::vector<std::vector<CallRecord>*>> lists;
    std::vector<std::uint32_t> signatures;
    for (const CollectiveKind& kind : table.kinds) {
      communicators.push_back(intern_communicator(kind.group));
      lists.emplace_back();
      if (completeness(profile) == best_completeness_) {
        lists.back() = lists_for(kind, rank, communicators.back());
      }
      const bool point_to_point = kind.has_peers() || is_send_or_receive(kind);
      signatures.push_back(point_to_point ? 0 : signature(kind));
    }
    for (std::uint32_t i = 0; i < table.calls.size(); ++i) {
      const CollectiveCall& call = table.calls[i];
      CallRecord record{clock_times(ranks_, {rank, i}), i, signatures[call.kind]};
      if (call.step) record.step_number = profile.steps[*call.step].number;
      // Each rank numbers its own sends and receives, so their sequence numbers do not match.
      if (record.signature != 0 && is_identified(table.kind_of(call).group)) {
        record.sequence = call.sequence;
      }
      for (std::vector<CallRecord>* list : lists[call.kind]) list->push_back(record);
    }
  }

  /// Pairs each participant with the one that has the most calls. If their group is not `named`,
  /// the calls must also have run at the same time.
  void match_participants(const std::vector<Participant>& participants, const Channel& channel,
                          bool named) {
    const Participant& first = *std::ranges::max_element(
        participants, {}, [&](auto& participant) { return channel.at(participant).size(); });
    const CallList reference = channel.at(first);
    std::vector<MatchedCollective> collectives(reference.size());
    for (const Participant& participant : participants) {
      const CallList own = channel.at(participant);
      if (participant == first) {
        for (std::size_t i = 0; i < own.size(); ++i) {
          collectives[i].calls.push_back({participant.rank, own[i].call});
        }
        continue;
      }
      const Pairs pairs = pair_calls(reference, own);
      if (!named && !run_together(reference, own, pairs)) continue;
      for (const auto& [i, j] : pairs) {
        collectives[i].calls.push_back({participant.rank, own[j].call});
      }
    }
    for (MatchedCollective& collective : collectives) {
      if (collective.calls.size() > 1) result_.collectives.push_back(std::move(collective));
    }
  }

  /// Gives the participants' calls on this channel a communicator of their own.
  void form_communicator(const std::vector<Participant>& participants, const Channel& channel) {
    ProcessGroup group{.size = static_cast<int>(participants.size())};
    for (const Participant& participant : participants) {
      group.ranks.push_back(ranks_[participant.rank].rank);
    }
    const std::uint32_t formed = intern_communicator(std::move(group));
    for (const Participant& participant : participants) {
      for (const CallRecord& record : channel.at(participant)) {
        result_.communicator_of_kind[participant.rank]
                                    [call_of(ranks_, {participant.rank, record.call}).kind] =
            formed;
      }
    }
  }

  void match_channel(const ChannelKey& key, const Channel& channel) {
    std::vector<Participant> participants;
    std::vector<CallList> lists;
    for (const auto& [participant, records] : channel) {
      participants.push_back(participant);
      lists.emplace_back(records);
    }
    if (key.second == 0) {
      match_participants(participants, channel, true);
      return;
    }
    const int stated_size = result_.communicators[key.first].group.size;
    const std::vector<std::vector<std::size_t>> groups = infer_subgroups(lists);
    for (const std::vector<std::size_t>& members : groups) {
      if (stated_size > 0 && std::ssize(members) > stated_size) continue;
      std::vector<Participant> subgroup;
      subgroup.reserve(members.size());
      for (const std::size_t member : members) subgroup.push_back(participants[member]);
      if (groups.size() > 1) form_communicator(subgroup, channel);
      match_participants(subgroup, channel, false);
    }
  }

  void complete_communicators() {
    const bool all_seen = missing_ranks(ranks_).empty();
    std::vector<std::set<Participant>> participants(result_.communicators.size());
    for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
      const std::vector<CollectiveKind>& kinds = ranks_[rank].collectives.kinds;
      if (completeness(ranks_[rank]) != best_completeness_) continue;
      for (std::size_t i = 0; i < kinds.size(); ++i) {
        participants[result_.communicator_of_kind[rank][i]].insert({rank, kinds[i].ledger});
      }
    }
    for (std::size_t i = 0; i < participants.size(); ++i) {
      Communicator& communicator = result_.communicators[i];
      communicator.devices = participants[i].size();
      for (const auto& [rank, ledger] : participants[i]) {
        if (communicator.members.empty() || communicator.members.back() != rank) {
          communicator.members.push_back(rank);
        }
      }
      ProcessGroup& group = communicator.group;
      complete_ranks(group);
      // With none of the job's ranks missing, those that were seen are all.
      if (group.size == 0 && all_seen && communicator.devices > 1) {
        group.size = static_cast<int>(communicator.devices);
      }
      if (!group.ranks.empty() || std::cmp_not_equal(communicator.devices, group.size)) continue;
      for (const std::uint32_t member : communicator.members) {
        group.ranks.push_back(ranks_[member].rank);
      }
    }
  }

  Ranks ranks_;
  int best_completeness_ = 0;
  std::map<int, std::uint32_t> positions_;
  std::map<std::tuple<std::string, std::vector<int>, int>, std::uint32_t> communicator_ids_;
  std::map<std::pair<std::string, std::optional<std::int64_t>>, std::uint32_t> signatures_;
  std::map<ChannelKey, Channel> channels_;
  // By communicator, sender and receiver.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Route> routes_;
  Matching result_;
};

}  // namespace

std::uint32_t Matching::communicator_index(Ranks ranks, CallRef ref) const {
  return communicator_of_kind[ref.rank][call_of(ranks, ref).kind];
}

const Communicator& Matching::communicator_of(Ranks ranks, CallRef ref) const {
  return communicators[communicator_index(ranks, ref)];
}

Interval clock_times(Ranks ranks, CallRef ref) {
  const Nanos origin = ranks[ref.rank].capture.value().start.time_since_epoch();
  return {origin + call_of(ranks, ref).start, origin + call_of(ranks, ref).end};
}

Matching match_collectives(Ranks ranks) {
  return Matcher(ranks).match();
}

}  // namespace laptime
