// `straggler`: ranks wait for one that is to blame.
#include "laptime/explain/causes/rules.h"
#include "laptime/explain/straggler_facts.h"

namespace laptime::rules {
namespace {

constexpr std::size_t kMostExcessLines = 64;

/// What the stragglers' own extra time adds to the job's mean, by line, the largest first.
std::vector<std::pair<LineKey, Nanos>> own_delays(const Job& job) {
  std::map<LineKey, Nanos> by_line;
  for (const Straggler& straggler : job.cross_rank.stragglers) {
    if (std::ranges::count(job.profile.ranks, straggler.rank, &RankProfile::rank) == 0) continue;
    for (const Excess& excess : straggler.instead) {
      by_line[excess.line.key] += excess.time() / std::ssize(job.profile.ranks);
    }
  }
  std::vector<std::pair<LineKey, Nanos>> delays(by_line.begin(), by_line.end());
  std::ranges::stable_sort(delays, std::greater(), [](const auto& delay) { return delay.second; });
  if (delays.size() > kMostExcessLines) delays.resize(kMostExcessLines);
  return delays;
}

}  // namespace

void straggler(Case& c) {
  const auto is_comm = [](const Line& line) { return line.key.category == Category::kComm; };
  const Group comm = c.select(is_comm);
  // A run whose collectives were not matched may have the same straggler, unseen.
  const bool unseen = (c.a.cross_rank.matched == 0 && !comm.a_lines.empty()) ||
                      (c.b.cross_rank.matched == 0 && !comm.b_lines.empty());
  const Nanos change = c.b.cross_rank.straggling - c.a.cross_rank.straggling;
  if (unseen || !same_sign(change, c.open(comm))) return;
  const Job& job = c.slow_job(change);
  Cause& cause = c.causes.emplace_back(Cause{describe_stragglers(job)});
  cause.summary = "In " + c.slow(change) + ", w" + cause.summary.substr(1);
  const auto claim_up_to = [&](const Group& group, Nanos most) {
    const Nanos open = c.open(group);
    if (same_sign(open, change)) c.claim(cause, group, to_double(most) / to_double(abs(open)));
  };
  const Nanos due = std::min(abs(change), abs(c.open(comm)));
  claim_up_to(c.select([](const Line& line) { return is_waiting(line.key); }), due);
  // Waiting that compute hides still pushes back the transfers that follow it.
  claim_up_to(comm, due - abs(cause.time));
  // What makes it late is part of the same cause.
  for (const auto& delay : own_delays(job)) {
    claim_up_to(c.select([&](const Line& line) { return by_activity(line.key) == delay.first; }),
                delay.second);
  }
}

}  // namespace laptime::rules
