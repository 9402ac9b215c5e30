#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {
namespace {

// The ranks of one collective leave it within this time, plus its transfer divided by the divisor.
constexpr Nanos kEndTolerance = 50us;
constexpr int kTransferDivisor = 10;
// Noise makes up to one call in this many end apart from the rest of its collective.
constexpr std::size_t kCallsPerStray = 10;

bool names_no_group(Ranks ranks, CallRef ref) {
  return kind_of(ranks, ref).group == ProcessGroup{};
}

/// Returns whether a matched call ended together with the last call to arrive at its collective.
bool ends_together(const MatchedCollectives& collectives, CallRef ref) {
  const auto end = [&](CallRef call) {
    return collectives.clocks[call.rank].estimated_start + call_of(collectives.ranks, call).end;
  };
  const CallOutcome& outcome = collectives.outcomes[ref];
  return abs(end(ref) - end(outcome.last)) <=
         kEndTolerance + outcome.transfer.value() / kTransferDivisor;
}

/// Calls that name no group are taken to span all ranks. If they do not end together, they may be
/// of smaller groups. Two ranks have no smaller ones.
bool is_guess_refuted(const MatchedCollectives& collectives) {
  std::size_t guessed = 0;
  std::size_t scattered = 0;
  for_each_call(collectives.ranks, [&](CallRef ref) {
    if (!is_in_steady_step(collectives.ranks, ref) || !collectives.outcomes[ref].transfer ||
        !names_no_group(collectives.ranks, ref)) {
      return;
    }
    ++guessed;
    if (!ends_together(collectives, ref)) ++scattered;
  });
  return collectives.ranks.size() > 2 && scattered > guessed / kCallsPerStray;
}

}  // namespace

MatchedCollectives::MatchedCollectives(Ranks all)
    : ranks(all),
      matching(match_collectives(all)),
      clocks(estimate_clocks(all, matching)),
      outcomes(all, matching, clocks) {
  has_unknown_groups = is_guess_refuted(*this);
  if (!has_unknown_groups) return;
  std::erase_if(matching.collectives, [&](const MatchedCollective& collective) {
    return names_no_group(ranks, collective.calls[0]);
  });
  outcomes = Outcomes(all, matching, clocks);
}

bool MatchedCollectives::is_of_unknown_group(CallRef ref) const {
  return has_unknown_groups && names_no_group(ranks, ref);
}

}  // namespace laptime
