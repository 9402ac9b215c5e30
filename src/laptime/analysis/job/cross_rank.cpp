#include "laptime/analysis/job/cross_rank.h"

#include <fmt/format.h>

#include "laptime/analysis/job/split.h"
#include "laptime/base/pool.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

constexpr Nanos kLargestLikelyOffset = 60s;

void check_matches(const MatchedCollectives& collectives, const std::string& name,
                   Warnings& warnings) {
  const Ranks ranks = collectives.ranks;
  if (ranks.size() == 1) return;
  std::size_t steady = 0;
  std::size_t lone = 0;
  std::size_t partial = 0;
  std::size_t guessed = 0;
  for_each_call(ranks, [&](CallRef ref) {
    if (!ranks[ref.rank].is_steady(call_of(ranks, ref).step)) return;
    const CallOutcome& outcome = collectives.outcomes[ref];
    ++steady;
    if (collectives.is_of_unknown_group(ref)) {
      ++guessed;
    } else if (!outcome.whole) {
      ++(outcome.transfer ? partial : lone);
    }
  });
  const auto warn = [&](const char* code, std::size_t count, const char* what) {
    if (count == 0) return;
    warnings.push_back({code, fmt::format("{}: {} of {} in steady steps {}", name, count,
                                          count_of(steady, "collective call"), what)});
  };
  warn("unmatched-collectives", lone,
       "met none on another rank, so any waiting in them counts as transfer");
  warn("partly-matched", partial,
       "met only some of their group, so waiting for the rest counts as transfer");
  warn("guessed-groups", guessed,
       "name no group, and do not end together on all ranks, so they are not split into transfer "
       "and waiting");
  if (std::ranges::any_of(ranks, [](auto& rank) { return !rank.capture; })) {
    warnings.push_back(
        {"old-profile",
         name + ": was saved without its collectives, so they cannot be matched; save it again"});
  }
}

/// Hosts that keep time at all are within a minute, and one host has one clock.
bool suggests_two_runs(const MatchedCollectives& collectives, std::size_t shifted) {
  const Clock& clock = collectives.clocks[shifted];
  const RankProfile& rank = collectives.ranks[shifted];
  const std::string host = rank.host_name();
  const Nanos step = rank.ledgers.front().step;
  const auto unshifted = std::ranges::find(collectives.clocks, 0ns, &Clock::offset);
  const RankProfile& other =
      unshifted == collectives.clocks.end()
          ? rank
          : collectives.ranks[index_of(unshifted - collectives.clocks.begin())];
  return abs(clock.offset) > kLargestLikelyOffset || (!host.empty() && host == other.host_name()) ||
         (rank.steady_count() > 1 && abs(step - other.ledgers.front().step) > step / 10);
}

void check_clocks(const MatchedCollectives& collectives, const std::string& name,
                  Warnings& warnings) {
  std::vector<int> shifted;
  Nanos largest{};
  bool suspect = false;
  Interval shared{kEarliestTime, kLatestTime};
  for (std::size_t i = 0; i < collectives.ranks.size(); ++i) {
    const RankProfile& rank = collectives.ranks[i];
    const Clock& clock = collectives.clocks[i];
    if (rank.capture) shared = intersect(shared, {clock.start, clock.start + rank.capture->length});
    if (clock.offset == 0ns) continue;
    shifted.push_back(rank.rank);
    suspect = suspect || suggests_two_runs(collectives, i);
    if (abs(clock.offset) > abs(largest)) largest = clock.offset;
  }
  if (!shifted.empty()) {
    const std::string how =
        shifted.size() > 1 ? "off by up to " + format_time(abs(largest))
                           : format_time(abs(largest)) + (largest > 0ns ? " ahead" : " behind");
    warnings.push_back(
        {"clock-offset",
         fmt::format("{}: the clock of {} is {}, and was aligned{}", name, ranks_label(shifted),
                     how, suspect ? "; check that these traces are of one run" : "")});
  } else if (shared.empty() && collectives.ranks.size() > 1) {
    warnings.push_back({"ranks-apart", name + ": the ranks were not all recorded at one time; "
                                              "check that these traces are of one run"});
  }
}

/// A step without collectives waited for nothing, but one whose collectives met none is unknown.
std::vector<std::optional<Nanos>> waits_by_step(const RankProfile& rank, std::uint32_t position,
                                                const Outcomes& outcomes,
                                                const Selection& selection) {
  std::vector<std::optional<Nanos>> waits(rank.steps.size());
  std::vector<bool> has_calls(waits.size());
  for (std::uint32_t i = 0; i < rank.collectives.calls.size(); ++i) {
    const CollectiveCall& call = rank.collectives.calls[i];
    const CallOutcome& outcome = outcomes[{position, i}];
    if (!rank.is_steady(call.step) || !selection.has(rank.collectives.kind_of(call).line)) continue;
    has_calls[*call.step] = true;
    if (!outcome.transfer) continue;
    std::optional<Nanos>& wait = waits[*call.step];
    wait = wait.value_or(0ns) + outcome.exposed_wait / std::ssize(rank.ledgers);
  }
  if (std::ranges::count(waits, std::optional<Nanos>{}) == std::ssize(waits)) return {};
  for (std::uint32_t step = 0; step < waits.size(); ++step) {
    if (rank.is_steady(step) && !has_calls[step]) waits[step] = 0ns;
  }
  return waits;
}

RankWaits waits_of(const RankProfile& rank, std::uint32_t position, const Outcomes& outcomes,
                   const Selection& selection) {
  RankWaits waits{waits_by_step(rank, position, outcomes, selection)};
  waits.sketched.resize(rank.sketches.size());
  for (std::uint32_t i = 0; i < rank.collectives.calls.size(); ++i) {
    const CollectiveCall& call = rank.collectives.calls[i];
    const CallOutcome& outcome = outcomes[{position, i}];
    if (!outcome.transfer) continue;
    for (std::size_t k = 0; k < rank.sketches.size(); ++k) {
      const Sketch& sketch = rank.sketches[k];
      const Interval wait =
          intersect({call.start - sketch.start, call.end - *outcome.transfer - sketch.start},
                    {0ns, rank.steps[sketch.step].duration});
      if (!wait.empty()) waits.sketched[k].push_back({wait, rank.collectives.kind_of(call).ledger});
    }
  }
  for (auto& list : waits.sketched) std::ranges::sort(list, {}, &Interval::start);
  return waits;
}

}  // namespace

void add_doubts(const MatchedCollectives& collectives, const std::string& name,
                Warnings& warnings) {
  check_matches(collectives, name, warnings);
  check_clocks(collectives, name, warnings);
}

CrossRankAnalysis analyze_across_ranks(Profile& profile, const std::string& name,
                                       const Selection& selection) {
  const MatchedCollectives collectives(profile.ranks);
  split_ledgers(profile.ranks, collectives.outcomes);
  Stragglers stragglers = find_stragglers(collectives, selection);
  CrossRankAnalysis cross_rank{find_traffic(collectives, selection), std::move(stragglers.selected),
                               stragglers.cost, std::move(stragglers.ranks),
                               find_topology(collectives)};
  add_doubts(collectives, name, profile.warnings);
  for_each_call(collectives.ranks, [&](CallRef ref) {
    ++cross_rank.calls;
    if (!collectives.outcomes[ref].transfer) return;
    ++cross_rank.matched;
    if (kind_of(collectives.ranks, ref).group == ProcessGroup{}) ++cross_rank.guessed;
  });
  for (const RankProfile& rank : profile.ranks) {
    const auto position = static_cast<std::uint32_t>(cross_rank.clocks.size());
    cross_rank.clocks.push_back({collectives.clocks[position], rank.rank, rank.host_name()});
    cross_rank.waits[rank.rank] = waits_of(rank, position, collectives.outcomes, selection);
  }
  if ((!selection.rank || profile.ranks.size() == 1) && !selection.stage) {
    cross_rank.path =
        find_critical_path(collectives, cross_rank.stragglers, mean_step(pointers(profile.ranks)));
  }
  return cross_rank;
}

}  // namespace laptime
