// Calls are sorted into channels, each of which the ranks must go through in one order: a group's
// collectives, or what one rank sends to another. Each channel is then paired up by itself.
#include "laptime/analysis/job/matching.h"

#include <map>
#include <set>
#include <utility>

#include "laptime/analysis/job/pairing.h"
#include "laptime/analysis/job/roster.h"
#include "laptime/analysis/job/subgroups.h"

namespace laptime {
namespace {

/// A rank, and which of its devices.
using Seat = std::pair<std::uint32_t, std::size_t>;

using Channel = std::map<Seat, std::vector<Entry>>;

/// The sends of one rank to another, and their receives.
struct Route {
  std::vector<Entry> sends;
  std::vector<Entry> receives;
};

/// A list that was cut to its first ranks and its last is whole again if it has one stride.
void complete_ranks(ProcessGroup& group) {
  constexpr int kLargestGroup = 1 << 20;
  std::vector<int>& ranks = group.ranks;
  if (group.size == 0) group.size = static_cast<int>(ranks.size());
  if (std::ssize(ranks) == group.size) return;
  std::vector<int> whole;
  if (ranks.size() > 2 && std::ssize(ranks) < group.size && group.size <= kLargestGroup &&
      ranks[0] + (std::int64_t{ranks[1]} - ranks[0]) * (group.size - 1) == ranks.back()) {
    for (int i = 0; i < group.size; ++i) whole.push_back(ranks[0] + i * (ranks[1] - ranks[0]));
    if (!std::equal(ranks.begin(), ranks.end() - 1, whole.begin())) whole.clear();
  }
  ranks = std::move(whole);
}

bool is_identified(const ProcessGroup& group) {
  return !group.name.empty() || !group.ranks.empty();
}

/// What a rank with no whole step, or no device work, shows of its collectives is of another kind.
int fitness(const RankProfile& rank) {
  return (rank.doubtful ? 0 : 2) + (rank.devices.empty() ? 0 : 1);
}

class Matcher {
 public:
  explicit Matcher(Ranks ranks) : ranks_(ranks) {
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      positions_[ranks[rank].rank] = rank;
      fittest_ = std::max(fittest_, fitness(ranks[rank]));
    }
  }

  Matching match() && {
    for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) sort_calls(rank);
    for (const auto& [key, channel] : channels_) match_channel(key, channel);
    for (const auto& [key, route] : routes_) {
      for (const auto& [i, j] : pair_calls(route.sends, route.receives)) {
        result_.collectives.push_back({{{std::get<1>(key), route.sends[i].call},
                                        {std::get<2>(key), route.receives[j].call}}});
      }
    }
    complete_parties();
    return std::move(result_);
  }

 private:
  /// A party; and, if its group has no name, the one signature that the channel is for.
  using ChannelKey = std::pair<std::uint32_t, std::uint32_t>;

  std::uint32_t party(ProcessGroup group) {
    const auto [known, is_new] =
        parties_.try_emplace(std::tuple(group.name, group.ranks, group.size),
                             static_cast<std::uint32_t>(result_.parties.size()));
    if (is_new) result_.parties.push_back({std::move(group)});
    return known->second;
  }

  /// The operation, and its size if every rank must give the same.
  std::uint32_t signature(const CollectiveKind& kind) {
    const std::string& operation = kind.line.operation;
    const bool one_size = operation == "all_reduce" || operation == "broadcast";
    const auto next = static_cast<std::uint32_t>(signatures_.size() + 1);
    return signatures_.try_emplace({operation, one_size ? kind.bytes_in : std::nullopt}, next)
        .first->second;
  }

  /// Where a send or a receive names no peer, a job of two leaves no doubt.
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

  /// The lists that calls of this kind belong on.
  std::vector<std::vector<Entry>*> lists_for(const CollectiveKind& kind, std::uint32_t rank,
                                             std::uint32_t its_party) {
    const std::string& operation = kind.line.operation;
    if (!kind.has_peers() && operation != "send" && operation != "recv") {
      const ChannelKey key(its_party, is_identified(kind.group) ? 0 : signature(kind));
      return {&channels_[key][{rank, kind.ledger}]};
    }
    std::vector<std::vector<Entry>*> lists;
    for (const auto peer : peers(kind.sends_to, !kind.has_peers() && operation == "send", rank)) {
      lists.push_back(&routes_[{its_party, rank, peer}].sends);
    }
    for (const auto peer :
         peers(kind.receives_from, !kind.has_peers() && operation == "recv", rank)) {
      lists.push_back(&routes_[{its_party, peer, rank}].receives);
    }
    return lists;
  }

  void sort_calls(std::uint32_t rank) {
    const RankProfile& profile = ranks_[rank];
    const CollectiveTable& table = profile.collectives;
    std::vector<std::uint32_t>& parties = result_.party_of_kind.emplace_back();
    std::vector<std::vector<std::vector<Entry>*>> lists;
    std::vector<std::uint32_t> signatures;
    for (const CollectiveKind& kind : table.kinds) {
      parties.push_back(party(kind.group));
      lists.emplace_back();
      if (fitness(profile) == fittest_) lists.back() = lists_for(kind, rank, parties.back());
      const bool one_way = kind.line.operation == "send" || kind.line.operation == "recv";
      signatures.push_back(kind.has_peers() || one_way ? 0 : signature(kind));
    }
    for (std::uint32_t i = 0; i < table.calls.size(); ++i) {
      const CollectiveCall& call = table.calls[i];
      Entry entry{clock_times(ranks_, {rank, i}), i, signatures[call.kind]};
      if (call.step) entry.step_number = profile.steps[*call.step].number;
      // Each rank counts its own sends and receives.
      if (entry.signature != 0 && is_identified(table.kind_of(call).group)) {
        entry.sequence = call.sequence;
      }
      for (std::vector<Entry>* list : lists[call.kind]) list->push_back(entry);
    }
  }

  /// Pairs each seat with the one that has most calls.
  void match_seats(const std::vector<Seat>& seats, const Channel& channel, bool named) {
    const Seat& first =
        *std::ranges::max_element(seats, {}, [&](auto& seat) { return channel.at(seat).size(); });
    const Entries reference = channel.at(first);
    std::vector<MatchedCollective> collectives(reference.size());
    for (const Seat& seat : seats) {
      const Entries own = channel.at(seat);
      if (seat == first) {
        for (std::size_t i = 0; i < own.size(); ++i) {
          collectives[i].calls.push_back({seat.first, own[i].call});
        }
      } else if (const Pairs pairs = pair_calls(reference, own);
                 named || run_together(reference, own, pairs)) {
        for (const auto& [i, j] : pairs) collectives[i].calls.push_back({seat.first, own[j].call});
      }
    }
    for (MatchedCollective& meeting : collectives) {
      if (meeting.calls.size() > 1) result_.collectives.push_back(std::move(meeting));
    }
  }

  /// Gives the seats' calls on this channel a party of their own.
  void form_party(const std::vector<Seat>& seats, const Channel& channel) {
    ProcessGroup group{.size = static_cast<int>(seats.size())};
    for (const Seat& seat : seats) group.ranks.push_back(ranks_[seat.first].rank);
    const std::uint32_t formed = party(std::move(group));
    for (const Seat& seat : seats) {
      for (const Entry& entry : channel.at(seat)) {
        result_.party_of_kind[seat.first][call_of(ranks_, {seat.first, entry.call}).kind] = formed;
      }
    }
  }

  void match_channel(const ChannelKey& key, const Channel& channel) {
    std::vector<Seat> seats;
    std::vector<Entries> lists;
    for (const auto& [seat, entries] : channel) {
      seats.push_back(seat);
      lists.emplace_back(entries);
    }
    if (key.second == 0) return match_seats(seats, channel, true);
    const int stated = result_.parties[key.first].group.size;
    const std::vector<std::vector<std::size_t>> groups = infer_subgroups(lists);
    for (const std::vector<std::size_t>& members : groups) {
      if (stated > 0 && std::ssize(members) > stated) continue;
      std::vector<Seat> some;
      some.reserve(members.size());
      for (const std::size_t member : members) some.push_back(seats[member]);
      if (groups.size() > 1) form_party(some, channel);
      match_seats(some, channel, false);
    }
  }

  void complete_parties() {
    const bool all_seen = missing_ranks(ranks_).empty();
    std::vector<std::set<Seat>> seats(result_.parties.size());
    for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
      const std::vector<CollectiveKind>& kinds = ranks_[rank].collectives.kinds;
      for (std::size_t i = 0; i < kinds.size() && fitness(ranks_[rank]) == fittest_; ++i) {
        seats[result_.party_of_kind[rank][i]].emplace(rank, kinds[i].ledger);
      }
    }
    for (std::size_t i = 0; i < seats.size(); ++i) {
      Party& party = result_.parties[i];
      party.devices = seats[i].size();
      for (const auto& [rank, ledger] : seats[i]) {
        if (party.members.empty() || party.members.back() != rank) party.members.push_back(rank);
      }
      ProcessGroup& group = party.group;
      complete_ranks(group);
      // With none of the job's ranks missing, those that were seen are all.
      if (group.size == 0 && all_seen && party.devices > 1) {
        group.size = static_cast<int>(party.devices);
      }
      if (!group.ranks.empty() || std::cmp_not_equal(party.devices, group.size)) continue;
      for (const std::uint32_t member : party.members) group.ranks.push_back(ranks_[member].rank);
    }
  }

  Ranks ranks_;
  int fittest_ = 0;
  std::map<int, std::uint32_t> positions_;
  std::map<std::tuple<std::string, std::vector<int>, int>, std::uint32_t> parties_;
  std::map<std::pair<std::string, std::optional<std::int64_t>>, std::uint32_t> signatures_;
  std::map<ChannelKey, Channel> channels_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Route>
      routes_;  // party, from, to
  Matching result_;
};

}  // namespace

const Party& Matching::party_of(Ranks ranks, CallRef ref) const {
  return parties[party_of_kind[ref.rank][call_of(ranks, ref).kind]];
}

Interval clock_times(Ranks ranks, CallRef ref) {
  const Nanos origin = ranks[ref.rank].capture->start.time_since_epoch();
  return {origin + call_of(ranks, ref).start, origin + call_of(ranks, ref).end};
}

Matching match_collectives(Ranks ranks) {
  return Matcher(ranks).match();
}

}  // namespace laptime
