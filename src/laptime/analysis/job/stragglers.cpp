#include "laptime/analysis/job/stragglers.h"

#include <map>
#include <numeric>

#include "laptime/analysis/job/lateness.h"
#include "laptime/analysis/job/roles.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// A smaller delay, or less waiting, is not worth naming a rank for.
constexpr double kMinShareOfStep = 0.02;
// Some rank is always last, so stragglers must cause this many times the waiting that others do.
constexpr double kMinBlameFactor = 2;
// A late rank's own delay must be this share of the waiting that it causes beyond the usual.
constexpr double kMinDelayShareOfWaiting = 0.25;
// A delay of this share of the step makes a straggler, whatever waiting it is blamed for.
constexpr double kObviousDelayShare = 0.1;
// Only the last rank to arrive is blamed for a wait. So a rank with this share of the latest one's
// delay is judged together with it,
constexpr double kEquallyLateShare = 0.75;
// and so is a rank with this smaller share, if it causes waiting of its own.
constexpr double kAlsoLateShare = 0.25;
// Reports show only the few largest.
constexpr std::size_t kMaxExcesses = 64;

/// Waiting per step and device, by the rank that caused it.
struct WaitingByCause {
  std::vector<double> caused;
  std::vector<double> passed_on;
};

WaitingByCause add_up_blame(const MatchedCollectives& collectives, const Selection& selection) {
  const Ranks ranks = collectives.ranks;
  double devices = 0;
  std::vector<double> steady;
  for (const RankProfile& rank : ranks) {
    if (selection.has(rank)) devices += static_cast<double>(rank.ledgers.size());
    steady.push_back(static_cast<double>(rank.steady_count()));
  }
  WaitingByCause blames{std::vector<double>(ranks.size()), std::vector<double>(ranks.size())};
  for_each_call(ranks, [&](CallRef ref) {
    const CallOutcome& outcome = collectives.outcomes[ref];
    if (outcome.own_wait == 0ns || !selection.has(ranks[ref.rank]) ||
        !is_in_steady_step(ranks, ref) || !selection.has(kind_of(ranks, ref).line)) {
      return;
    }
    const double wait = to_double(outcome.own_wait) / steady[ref.rank] / devices;
    blames.caused[outcome.last.rank] += wait * (1 - outcome.inherited);
    blames.caused[outcome.origin] += wait * outcome.inherited;
    if (outcome.origin != outcome.last.rank) {
      blames.passed_on[outcome.origin] += wait * outcome.inherited;
    }
  });
  return blames;
}

/// Returns the positions of the stragglers. `caused` is the waiting that each rank is blamed for.
std::vector<std::uint32_t> pick_stragglers(const std::vector<Lateness>& lateness,
                                           const std::vector<double>& caused, double step) {
  std::vector<double> delays;
  for (const Lateness& own : lateness) delays.push_back(own.beyond_chance ? own.mean : 0);
  const double latest = std::ranges::max(delays);
  const double min_time = kMinShareOfStep * step;
  if (latest <= min_time) return {};

  std::vector<std::uint32_t> late;
  std::vector<double> by_others;
  double by_late = 0;
  for (std::uint32_t rank = 0; rank < delays.size(); ++rank) {
    const double delay = delays[rank];
    const bool is_also_late =
        delay > min_time && delay >= kAlsoLateShare * latest && caused[rank] > min_time;
    if (delay >= kEquallyLateShare * latest || is_also_late) {
      late.push_back(rank);
      by_late += caused[rank];
    } else {
      by_others.push_back(caused[rank]);
    }
  }
  if (by_others.empty() || by_late == 0) return {};
  const double usual = lower_median(by_others) * static_cast<double>(late.size());
  const double beyond_usual = by_late - usual;
  const bool are_blamed = beyond_usual > min_time && by_late >= kMinBlameFactor * usual &&
                          latest >= kMinDelayShareOfWaiting * beyond_usual;
  if (are_blamed || latest >= kObviousDelayShare * step) return late;
  return {};
}

double comm_time(const RankProfile& rank, const Selection& selection) {
  double total = 0;
  for (const Ledger& ledger : rank.ledgers) {
    for (const Line& line : ledger.lines) {
      if (line.key.category == Category::kComm && selection.has(line.key)) {
        total += to_double(line.time);
      }
    }
  }
  return total / static_cast<double>(rank.ledgers.size());
}

Nanos cost_of(const RankProfile& latest, Ranks ranks, const Selection& selection) {
  std::vector<double> times;
  for (const RankProfile& rank : ranks) {
    if (selection.has(rank)) times.push_back(comm_time(rank, selection));
  }
  return to_nanos(std::max(0.0, mean(times).value_or(0) - comm_time(latest, selection)));
}

/// The totals of lines, without their parts.
using Activities = std::map<LineKey, Line>;

/// Returns the activities on which a rank spends more than is `usual`, the largest first. An
/// activity counts only if the rank spends more on that whole kind of time too.
std::vector<StragglerExcess> excesses(const Ledger& own, const Activities& usual,
                                      const Selection& selection) {
  std::vector<StragglerExcess> all;
  std::map<KindOfTime, Nanos> by_kind;
  for (const auto& [key, line] : usual) {
    if (selection.has(key)) by_kind[kind_of_time(key)] -= line.time;
  }
  for (Line& line : roll_up(own.lines, by_activity)) {
    if (line.key.category == Category::kComm || !selection.has(line.key)) continue;
    by_kind[kind_of_time(line.key)] += line.time;
    const auto found = usual.find(line.key);
    Line others;
    if (found != usual.end()) others = found->second;
    if (line.time > others.time) all.push_back({std::move(line), 0ns, others});
  }
  for (StragglerExcess& excess : all) excess.tier_excess = by_kind[kind_of_time(excess.line.key)];
  std::erase_if(all, [](const StragglerExcess& excess) { return excess.tier_excess <= 0ns; });
  std::ranges::stable_sort(all, std::greater(), &StragglerExcess::time);
  if (all.size() > kMaxExcesses) all.resize(kMaxExcesses);
  return all;
}

/// Compares each straggler with the ranks of its role that are on time or, if there are none, with
/// those of the whole job.
void explain_stragglers(Ranks ranks, std::map<std::uint32_t, Straggler>& stragglers,
                        const Selection& selection) {
  const auto mean_of_on_time = [&](const std::vector<std::uint32_t>& members) {
    std::vector<const RankProfile*> on_time;
    for (const std::uint32_t member : members) {
      if (!stragglers.contains(member)) on_time.push_back(&ranks[member]);
    }
    Activities times;
    if (on_time.empty()) return times;
    for (const Line& line : roll_up(mean_ledger(on_time).lines, by_activity)) {
      times[line.key] = Line{static_cast<const Tally&>(line)};
      times[line.key].cost = line.cost;
    }
    return times;
  };
  std::vector<std::uint32_t> everyone(ranks.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  Activities in_job;  // worked out only if a role needs it
  for (const std::vector<std::uint32_t>& role : find_roles(ranks)) {
    if (std::ranges::none_of(role, [&](auto rank) { return stragglers.contains(rank); })) continue;
    Activities usual = mean_of_on_time(role);
    if (usual.empty()) {
      if (in_job.empty()) in_job = mean_of_on_time(everyone);
      usual = in_job;
    }
    for (const std::uint32_t rank : role) {
      if (!stragglers.contains(rank)) continue;
      const std::array one{&ranks[rank]};
      stragglers[rank].instead = excesses(mean_ledger(one), usual, selection);
    }
  }
}

}  // namespace

KindOfTime kind_of_time(const LineKey& key) {
  if (key.category == Category::kIdle) return {tier_of(key.category), key.operation};
  return {tier_of(key.category), ""};
}

Stragglers find_stragglers(const MatchedCollectives& collectives, const Selection& selection) {
  const Ranks ranks = collectives.ranks;
  if (ranks.size() < 2 || collectives.matching.collectives.empty()) return {};
  const WaitingByCause in_job = add_up_blame(collectives, {});
  const std::vector<Lateness> lateness = measure_lateness(collectives);
  std::vector<double> steps;
  for (const RankProfile& rank : ranks) steps.push_back(to_double(rank.ledgers.front().step));
  const double step = median(steps).value();
  const std::vector<std::uint32_t> late = pick_stragglers(lateness, in_job.caused, step);
  if (late.empty()) return {};

  const bool is_whole_job = !selection.rank && !selection.stage;
  WaitingByCause blames = in_job;
  if (!is_whole_job) blames = add_up_blame(collectives, selection);
  Stragglers result;
  std::map<std::uint32_t, Straggler> found;
  for (const std::uint32_t rank : late) {
    const Lateness& own = lateness[rank];
    result.ranks.push_back(ranks[rank].rank);
    found[rank] = {.rank = ranks[rank].rank,
                   .caused = to_nanos(blames.caused[rank]),
                   .passed_on = to_nanos(blames.passed_on[rank]),
                   .delay = to_nanos(own.mean),
                   .began_late = to_nanos(std::max(0.0, step - steps[rank])),
                   .late_steps = own.late_steps,
                   .steps = own.steps,
                   .worst_step = own.worst_step,
                   .worst_delay = to_nanos(own.worst)};
  }
  const std::uint32_t latest =
      std::ranges::max(late, {}, [&](auto rank) { return lateness[rank].mean; });
  result.cost = cost_of(ranks[latest], ranks, selection);
  if (!is_whole_job && result.cost == 0ns) return result;
  explain_stragglers(ranks, found, selection);
  for (auto& [rank, straggler] : found) result.selected.push_back(std::move(straggler));
  std::ranges::stable_sort(result.selected, std::greater(), [](const Straggler& straggler) {
    return std::pair(straggler.caused, straggler.delay);
  });
  return result;
}

}  // namespace laptime
