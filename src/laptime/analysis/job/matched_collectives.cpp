#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {
namespace {

bool names_no_group(Ranks ranks, CallRef ref) {
  return kind_of(ranks, ref).group == ProcessGroup{};
}

/// Whether a call ended with the last of those that it was taken to meet.
bool ends_together(const MatchedCollectives& collectives, CallRef ref) {
  const auto end = [&](CallRef call) {
    return collectives.clocks[call.rank].estimated_start + call_of(collectives.ranks, call).end;
  };
  const CallOutcome& outcome = collectives.outcomes[ref];
  return abs(end(ref) - end(outcome.last)) <= 50us + *outcome.transfer / 10;
}

/// Calls that name no group are taken to span all ranks. If they do not end together, they may be
/// of smaller groups. Two ranks have no smaller ones.
bool is_guess_refuted(const MatchedCollectives& collectives) {
  constexpr std::size_t kOneStrayIn = 10;
  std::size_t guessed = 0;
  std::size_t scattered = 0;
  for_each_call(collectives.ranks, [&](CallRef ref) {
    const bool is_steady =
        collectives.ranks[ref.rank].is_steady(call_of(collectives.ranks, ref).step);
    if (!is_steady || !collectives.outcomes[ref].transfer ||
        !names_no_group(collectives.ranks, ref)) {
      return;
    }
    ++guessed;
    if (!ends_together(collectives, ref)) ++scattered;
  });
  return collectives.ranks.size() > 2 && scattered > guessed / kOneStrayIn;
}

}  // namespace

MatchedCollectives::MatchedCollectives(Ranks all)
    : ranks(all),
      matching(match_collectives(all)),
      clocks(estimate_clocks(all, matching)),
      outcomes(all, matching, clocks) {
  has_unknown_groups = is_guess_refuted(*this);
  if (!has_unknown_groups) return;
  std::erase_if(matching.collectives, [&](const MatchedCollective& meeting) {
    return names_no_group(ranks, meeting.calls[0]);
  });
  outcomes = Outcomes(all, matching, clocks);
}

bool MatchedCollectives::is_of_unknown_group(CallRef ref) const {
  return has_unknown_groups && names_no_group(ranks, ref);
}

}  // namespace laptime
