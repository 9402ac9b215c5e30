// Finds which calls on different ranks are one collective, or are a send and its receive.
#pragma once

#include <span>

#include "laptime/model/job.h"

namespace laptime {

/// In all the analysis across ranks, a rank is known by its position in this list.
using Ranks = std::span<const RankProfile>;

struct CallRef {
  std::uint32_t rank = 0;
  std::uint32_t call = 0;

  auto operator<=>(const CallRef&) const = default;
};

/// The ranks that run collectives with each other.
struct Communicator {
  ProcessGroup group;  ///< As recorded, with its ranks and size completed as far as they can be.
  std::vector<std::uint32_t> members;  ///< The positions of its traced ranks, in order.
  std::size_t devices = 0;             ///< How many devices of those ranks take part.
};

struct MatchedCollective {
  std::vector<CallRef> calls;  ///< At least two. A send comes before its receive.
};

struct Matching {
  std::vector<Communicator> communicators;
  /// For each rank and each of its kinds of collective, an index into `communicators`.
  std::vector<std::vector<std::uint32_t>> communicator_of_kind;
  /// A call that is a batch of sends and receives is in one of these for each of them.
  std::vector<MatchedCollective> collectives;

  [[nodiscard]] std::uint32_t communicator_index(Ranks ranks, CallRef ref) const;
  [[nodiscard]] const Communicator& communicator_of(Ranks ranks, CallRef ref) const;
};

inline const CollectiveCall& call_of(Ranks ranks, CallRef ref) {
  return ranks[ref.rank].collectives.calls[ref.call];
}

inline const CollectiveKind& kind_of(Ranks ranks, CallRef ref) {
  return ranks[ref.rank].collectives.kind_of(call_of(ranks, ref));
}

inline bool is_in_steady_step(Ranks ranks, CallRef ref) {
  return ranks[ref.rank].is_steady(call_of(ranks, ref).step);
}

/// Returns whether calls of this kind only send, or only receive.
inline bool is_one_way(const CollectiveKind& kind) {
  return kind.sends_to.empty() != kind.receives_from.empty();
}

/// Returns a call's times on its rank's own clock.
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
