// The cause `straggler`: ranks wait for one that is to blame. It claims the change in what
// stragglers cost the collectives, and the stragglers' own extra time that makes them late.
#include "laptime/explain/causes/rules.h"
#include "laptime/explain/straggler_text.h"

namespace laptime::rules {
namespace {

/// Returns what the stragglers' own extra time adds to the job's mean step, by activity. The
/// largest comes first.
std::vector<std::pair<LineKey, Nanos>> own_delays(const Job& job) {
  // Each of them costs a pass over all the diff's lines, so only the largest are claimed.
  constexpr std::size_t kMaxDelays = 64;
  std::map<LineKey, Nanos> by_line;
  for (const Straggler& straggler : job.cross_rank.stragglers) {
    if (std::ranges::count(job.profile.ranks, straggler.rank, &RankProfile::rank) == 0) continue;
    for (const StragglerExcess& excess : straggler.instead) {
      by_line[excess.line.key] += excess.time() / std::ssize(job.profile.ranks);
    }
  }
  std::vector<std::pair<LineKey, Nanos>> delays(by_line.begin(), by_line.end());
  std::ranges::stable_sort(delays, std::greater(), [](const auto& delay) { return delay.second; });
  if (delays.size() > kMaxDelays) delays.resize(kMaxDelays);
  return delays;
}

}  // namespace

void straggler(Attribution& diff) {
  const LineGroup comm = diff.select(is_comm_line);
  // A run whose collectives were not matched may have the same straggler, unseen.
  if (diff.a.cross_rank.matched == 0 && !comm.a_lines.empty()) return;
  if (diff.b.cross_rank.matched == 0 && !comm.b_lines.empty()) return;
  const Nanos change = diff.b.cross_rank.straggling - diff.a.cross_rank.straggling;
  if (!same_sign(change, diff.unclaimed(comm))) return;

  const Job& job = diff.slower_job(change);
  Cause& cause = diff.causes.emplace_back(Cause{describe_stragglers(job)});
  // "Waiting for rank 2 ..." becomes "In B, waiting for rank 2 ...".
  cause.summary = "In " + diff.slower_name(change) + ", w" + cause.summary.substr(1);
  const auto claim_up_to = [&](const LineGroup& group, Nanos limit) {
    const Nanos unclaimed = diff.unclaimed(group);
    if (!same_sign(unclaimed, change)) return;
    diff.claim(cause, group, to_double(limit) / to_double(abs(unclaimed)));
  };
  const Nanos due = std::min(abs(change), abs(diff.unclaimed(comm)));
  claim_up_to(diff.select([](const Line& line) { return is_waiting(line.key); }), due);
  // Waiting that compute hides still pushes back the transfers that follow it.
  claim_up_to(comm, due - abs(cause.time));
  // What makes the rank late is part of the same cause.
  for (const auto& delay : own_delays(job)) {
    const auto is_delayed = [&](const Line& line) { return by_activity(line.key) == delay.first; };
    claim_up_to(diff.select(is_delayed), delay.second);
  }
}

}  // namespace laptime::rules
