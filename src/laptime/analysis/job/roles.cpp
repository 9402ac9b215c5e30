#include "laptime/analysis/job/roles.h"

#include <map>
#include <set>

namespace laptime {
namespace {

/// Calls per step, by phase and operation. An end of a pipeline has one more entry, whose flag says
/// which end it is.
using Fingerprint = std::map<std::tuple<Phase, std::string, bool>, std::int64_t>;

Fingerprint fingerprint(const RankProfile& rank) {
  std::map<Fingerprint::key_type, double> calls;
  for (const Line& line : rank.ledgers.front().lines) {
    if (is_matrix(line.key.category)) {
      calls[{line.key.phase, line.key.operation, false}] += line.calls;
    }
  }
  // The ends of a pipeline may compute as its middle does, but have a neighbour on one side only.
  std::set<int> peers;
  for (const CollectiveKind& kind : rank.collectives.kinds) {
    if (!is_one_way(kind)) continue;
    if (!kind.sends_to.empty()) peers.insert(kind.sends_to.front());
    if (!kind.receives_from.empty()) peers.insert(kind.receives_from.front());
  }
  if (peers.size() == 1) calls[{Phase::kUnknown, "end", *peers.begin() > rank.rank}] = 1;
  Fingerprint rounded;
  for (const auto& [key, count] : calls) {
    constexpr double kMaxCalls = 1e15;  // keeps a damaged count within an integer
    const std::int64_t whole_calls = std::llround(std::clamp(count, 0.0, kMaxCalls));
    if (whole_calls > 0) rounded[key] = whole_calls;
  }
  return rounded;
}

}  // namespace

std::vector<std::vector<std::uint32_t>> find_roles(Ranks ranks) {
  std::vector<std::vector<std::uint32_t>> roles;
  std::map<Fingerprint, std::size_t> known;
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
    const auto [role, is_new] = known.try_emplace(fingerprint(ranks[rank]), roles.size());
    if (is_new) roles.emplace_back();
    roles[role->second].push_back(rank);
  }
  return roles;
}

}  // namespace laptime
