#include "laptime/analysis/job/stragglers.h"

#include <map>
#include <numeric>

#include "laptime/analysis/job/lateness.h"
#include "laptime/analysis/job/roles.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

constexpr double kLeastShareOfStep = 0.02;
constexpr double kTimesUsual = 2;
// A late rank's own delay must be this much of the waiting that it causes beyond the usual.
constexpr double kLeastShown = 0.25;
// From this share of the step on, lateness needs no waiting to show for it.
constexpr double kPlainlyLate = 0.1;
constexpr std::size_t kMostExcesses = 64;

/// Waiting per step and device, by the rank that caused it.
struct Blames {
  std::vector<double> caused;
  std::vector<double> passed_on;
};

Blames add_up_blame(const MatchedCollectives& collectives, const Selection& selection) {
  const Ranks ranks = collectives.ranks;
  double devices = 0;
  std::vector<double> steady;
  for (const RankProfile& rank : ranks) {
    if (selection.has(rank)) devices += static_cast<double>(rank.ledgers.size());
    steady.push_back(static_cast<double>(rank.steady_count()));
  }
  Blames blames{std::vector<double>(ranks.size()), std::vector<double>(ranks.size())};
  for_each_call(ranks, [&](CallRef ref) {
    const CallOutcome& outcome = collectives.outcomes[ref];
    if (outcome.own_wait == 0ns || !selection.has(ranks[ref.rank]) ||
        !ranks[ref.rank].is_steady(call_of(ranks, ref).step) ||
        !selection.has(kind_of(ranks, ref).line)) {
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

/// The positions of the stragglers. Only the last to come is blamed for a wait, so ranks that are
/// about equally late are judged together.
std::vector<std::uint32_t> judge_lateness(const std::vector<Lateness>& lateness,
                                          const std::vector<double>& caused, double step) {
  double latest = 0;
  for (const Lateness& own : lateness) latest = std::max(latest, own.beyond_chance ? own.mean : 0);
  const double least = kLeastShareOfStep * step;
  if (latest <= least) return {};
  std::vector<std::uint32_t> late;
  std::vector<double> by_others;
  double by_late = 0;
  for (std::uint32_t rank = 0; rank < lateness.size(); ++rank) {
    const double delay = lateness[rank].beyond_chance ? lateness[rank].mean : 0;
    if (delay >= latest * 3 / 4 || (delay > least && delay >= latest / 4 && caused[rank] > least)) {
      late.push_back(rank);
      by_late += caused[rank];
    } else {
      by_others.push_back(caused[rank]);
    }
  }
  if (by_others.empty() || by_late == 0) return {};
  const double usual = usual_of(by_others) * static_cast<double>(late.size());
  const bool blamed = by_late - usual > least && by_late >= kTimesUsual * usual &&
                      latest >= kLeastShown * (by_late - usual);
  return blamed || latest >= kPlainlyLate * step ? late : std::vector<std::uint32_t>{};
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

std::vector<Excess> excesses(const Ledger& own, const Activities& usual,
                             const Selection& selection) {
  std::vector<Excess> all;
  std::map<KindOfTime, Nanos> by_kind;
  for (const auto& [key, line] : usual) {
    if (selection.has(key)) by_kind[kind_of_time(key)] -= line.time;
  }
  for (Line& line : roll_up(own.lines, by_activity)) {
    if (line.key.category == Category::kComm || !selection.has(line.key)) continue;
    by_kind[kind_of_time(line.key)] += line.time;
    const auto found = usual.find(line.key);
    const Line others = found == usual.end() ? Line{} : found->second;
    if (line.time > others.time) all.push_back({std::move(line), 0ns, others});
  }
  for (Excess& excess : all) excess.of_its_kind = by_kind[kind_of_time(excess.line.key)];
  std::erase_if(all, [](const Excess& excess) { return excess.of_its_kind <= 0ns; });
  std::ranges::stable_sort(all, std::greater(), &Excess::time);
  if (all.size() > kMostExcesses) all.resize(kMostExcesses);
  return all;
}

/// Sets each straggler against the punctual ranks of its role or, if there are none, of the job.
void explain_stragglers(Ranks ranks, std::map<std::uint32_t, Straggler>& stragglers,
                        const Selection& selection) {
  const auto mean_of_punctual = [&](const std::vector<std::uint32_t>& members) {
    std::vector<const RankProfile*> punctual;
    for (const std::uint32_t member : members) {
      if (!stragglers.contains(member)) punctual.push_back(&ranks[member]);
    }
    Activities times;
    if (punctual.empty()) return times;
    for (const Line& line : roll_up(mean_ledger(punctual).lines, by_activity)) {
      times[line.key] = Line{static_cast<const Tally&>(line)};
      times[line.key].cost = line.cost;
    }
    return times;
  };
  std::vector<std::uint32_t> everyone(ranks.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  std::optional<Activities> in_job;
  for (const std::vector<std::uint32_t>& role : find_roles(ranks)) {
    if (std::ranges::none_of(role, [&](auto rank) { return stragglers.contains(rank); })) continue;
    const Activities in_role = mean_of_punctual(role);
    if (in_role.empty() && !in_job) in_job = mean_of_punctual(everyone);
    for (const std::uint32_t rank : role) {
      if (!stragglers.contains(rank)) continue;
      const std::array one{&ranks[rank]};
      stragglers[rank].instead =
          excesses(mean_ledger(one), in_role.empty() ? *in_job : in_role, selection);
    }
  }
}

}  // namespace

KindOfTime kind_of_time(const LineKey& key) {
  return {tier_of(key.category), key.category == Category::kIdle ? key.operation : ""};
}

Stragglers find_stragglers(const MatchedCollectives& collectives, const Selection& selection) {
  const Ranks ranks = collectives.ranks;
  if (ranks.size() < 2 || collectives.matching.collectives.empty()) return {};
  const Blames in_job = add_up_blame(collectives, {});
  const std::vector<Lateness> lateness = measure_lateness(collectives);
  std::vector<double> steps;
  for (const RankProfile& rank : ranks) steps.push_back(to_double(rank.ledgers.front().step));
  const double step = *median(steps);
  const std::vector<std::uint32_t> late = judge_lateness(lateness, in_job.caused, step);
  if (late.empty()) return {};

  const bool whole = !selection.rank && !selection.stage;
  const Blames blames = whole ? in_job : add_up_blame(collectives, selection);
  Stragglers result;
  std::map<std::uint32_t, Straggler> found;
  for (const std::uint32_t rank : late) {
    const Lateness& own = lateness[rank];
    result.ranks.push_back(ranks[rank].rank);
    found[rank] = {ranks[rank].rank,
                   to_nanos(blames.caused[rank]),
                   to_nanos(blames.passed_on[rank]),
                   to_nanos(own.mean),
                   to_nanos(std::max(0.0, step - steps[rank])),
                   own.late_steps,
                   own.steps,
                   own.worst_step,
                   to_nanos(own.worst)};
  }
  const std::uint32_t latest =
      std::ranges::max(late, {}, [&](auto rank) { return lateness[rank].mean; });
  result.cost = cost_of(ranks[latest], ranks, selection);
  if (!whole && result.cost == 0ns) return result;
  explain_stragglers(ranks, found, selection);
  for (auto& [rank, straggler] : found) result.selected.push_back(std::move(straggler));
  std::ranges::stable_sort(result.selected, std::greater(), [](const Straggler& straggler) {
    return std::pair(straggler.caused, straggler.delay);
  });
  return result;
}

}  // namespace laptime
