// Finds which calls on different ranks are one collective, or a send and its receive.
#pragma once

#include <span>

#include "laptime/model/job.h"

namespace laptime {

/// Here and in all that works across ranks, a rank is known by its position in this list.
using Ranks = std::span<const RankProfile>;

struct CallRef {
  std::uint32_t rank = 0;
  std::uint32_t call = 0;

  auto operator<=>(const CallRef&) const = default;
};

/// The ranks that run collectives with each other.
struct Party {
  ProcessGroup group;  ///< As recorded, with its ranks and size completed as far as they can be.
  std::vector<std::uint32_t> members;  ///< Those that were traced, in order.
  std::size_t devices = 0;             ///< Of those.
};

struct MatchedCollective {
  std::vector<CallRef> calls;  ///< At least two. For a send, it and then its receive.
};

struct Matching {
  std::vector<Party> parties;
  std::vector<std::vector<std::uint32_t>> party_of_kind;  ///< By rank.
  std::vector<MatchedCollective>
      collectives;  ///< A batch of sends and receives is in one for each.

  [[nodiscard]] const Party& party_of(Ranks ranks, CallRef ref) const;
};

inline const CollectiveCall& call_of(Ranks ranks, CallRef ref) {
  return ranks[ref.rank].collectives.calls[ref.call];
}

inline const CollectiveKind& kind_of(Ranks ranks, CallRef ref) {
  return ranks[ref.rank].collectives.kind_of(call_of(ranks, ref));
}

/// A call's times on its rank's own clock.
Interval clock_times(Ranks ranks, CallRef ref);

/// Calls `visit` with each call of each rank, in order.
void for_each_call(Ranks ranks, auto&& visit) {
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
    for (std::uint32_t call = 0; call < ranks[rank].collectives.calls.size(); ++call) {
      visit(CallRef{rank, call});
    }
  }
}

Matching match_collectives(Ranks ranks);

}  // namespace laptime
