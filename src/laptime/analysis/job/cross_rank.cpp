#include "laptime/analysis/job/cross_rank.h"

#include <fmt/format.h>

#include "laptime/analysis/job/split.h"
#include "laptime/analysis/job/stragglers.h"
#include "laptime/analysis/job/topology.h"
#include "laptime/analysis/job/traffic.h"
#include "laptime/analysis/replay/critical_path.h"
#include "laptime/analysis/replay/join.h"
#include "laptime/base/pool.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

// Hosts that keep time at all are within a minute of each other.
constexpr Nanos kMaxLikelyOffset = 60s;
// The ranks of one run have steps that differ by less than a step divided by this.
constexpr int kStepToleranceDivisor = 10;

void warn_of_unmatched_calls(const MatchedCollectives& collectives, const std::string& name,
                             Warnings& warnings) {
  const Ranks ranks = collectives.ranks;
  if (ranks.size() == 1) return;
  std::size_t steady = 0;
  std::size_t unmatched = 0;
  std::size_t partial = 0;
  std::size_t guessed = 0;
  for_each_call(ranks, [&](CallRef ref) {
    if (!is_in_steady_step(ranks, ref)) return;
    const CallOutcome& outcome = collectives.outcomes[ref];
    ++steady;
    if (collectives.is_of_unknown_group(ref)) {
      ++guessed;
    } else if (!outcome.whole && outcome.transfer) {
      ++partial;
    } else if (!outcome.whole) {
      ++unmatched;
    }
  });
  const auto warn = [&](const char* code, std::size_t count, const char* what) {
    if (count == 0) return;
    warnings.push_back({code, fmt::format("{}: {} of {} in steady steps {}", name, count,
                                          count_of(steady, "collective call"), what)});
  };
  warn("unmatched-collectives", unmatched,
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

/// Returns whether a rank whose clock was shifted is more likely to be from another run.
bool suggests_two_runs(const MatchedCollectives& collectives, std::size_t shifted) {
  if (abs(collectives.clocks[shifted].offset) > kMaxLikelyOffset) return true;
  const RankProfile& rank = collectives.ranks[shifted];
  std::size_t reference = shifted;
  const auto unshifted = std::ranges::find(collectives.clocks, 0ns, &Clock::offset);
  if (unshifted != collectives.clocks.end()) {
    reference = index_of(unshifted - collectives.clocks.begin());
  }
  const RankProfile& other = collectives.ranks[reference];
  // One host has one clock.
  if (!rank.host_name().empty() && rank.host_name() == other.host_name()) return true;
  const Nanos step = rank.ledgers.front().step;
  return rank.steady_count() > 1 &&
         abs(step - other.ledgers.front().step) > step / kStepToleranceDivisor;
}

void warn_of_clock_offsets(const MatchedCollectives& collectives, const std::string& name,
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
    std::string how = format_time(abs(largest));
    if (shifted.size() > 1) {
      how = "off by up to " + how;
    } else {
      how += largest > 0ns ? " ahead" : " behind";
    }
    warnings.push_back(
        {"clock-offset",
         fmt::format("{}: the clock of {} is {}, and was aligned{}", name, ranks_label(shifted),
                     how, suspect ? "; check that these traces are of one run" : "")});
  } else if (shared.empty() && collectives.ranks.size() > 1) {
    warnings.push_back({"ranks-apart", name + ": the ranks were not all recorded at one time; "
                                              "check that these traces are of one run"});
  }
}

/// Returns a rank's exposed waiting in each steady step. A step without collectives waited for
/// nothing, but the waiting of a step whose collectives were not matched is unknown.
std::vector<std::optional<Nanos>> waits_by_step(const RankProfile& rank, std::uint32_t position,
                                                const Outcomes& outcomes,
                                                const Selection& selection) {
  std::vector<std::optional<Nanos>> waits(rank.steps.size());
  std::vector<bool> has_calls(waits.size());
  for (std::uint32_t i = 0; i < rank.collectives.calls.size(); ++i) {
    const CollectiveCall& call = rank.collectives.calls[i];
    const CallOutcome& outcome = outcomes[{position, i}];
    if (!rank.is_steady(call.step) || !selection.has(rank.collectives.kind_of(call).line)) continue;
    const std::uint32_t step = call.step.value();
    has_calls[step] = true;
    if (!outcome.transfer) continue;
    std::optional<Nanos>& wait = waits[step];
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

void warn_of_matching_problems(const MatchedCollectives& collectives, const std::string& name,
                               Warnings& warnings) {
  warn_of_unmatched_calls(collectives, name, warnings);
  warn_of_clock_offsets(collectives, name, warnings);
}

CrossRankAnalysis analyze_across_ranks(Profile& profile, const std::string& name,
                                       const Selection& selection) {
  const MatchedCollectives collectives(profile.ranks);
  split_ledgers(profile.ranks, collectives.outcomes);
  Stragglers stragglers = find_stragglers(collectives, selection);
  CrossRankAnalysis cross_rank{find_traffic(collectives, selection), std::move(stragglers.selected),
                               stragglers.cost, std::move(stragglers.ranks),
                               find_topology(collectives)};
  warn_of_matching_problems(collectives, name, profile.warnings);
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
  if (!selection.stage) cross_rank.steps = join_steps(collectives, selection);
  return cross_rank;
}

}  // namespace laptime
