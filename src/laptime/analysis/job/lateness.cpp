#include "laptime/analysis/job/lateness.h"

#include <map>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// Of naming any rank in a job that has only noise. Hosts' noise has long tails, so it is set low.
constexpr double kFalseAlarms = 0.001;
constexpr double kOutlier = 12;       // times the usual distance from a step's usual rank
constexpr double kPlainShare = 0.25;  // of each step
// Of two ranks, one is last in so many steps once in 16 times; of more ranks, far less often.
constexpr std::size_t kLongRun = 5;
// Ranks that take turns, by the step or by the layer, are last at fewer of their collectives.
constexpr double kNearlyAlways = 0.8;
// Two or three ranks and one step show little of the noise, which is rarely this share of a step.
constexpr std::size_t kFewestRanksForSpread = 4;
constexpr double kUntestedShare = 0.2;

struct StepDelay {
  std::size_t step;
  double delay;
  bool last = false;
};

/// For each rank, in each of its steady steps that another rank has too.
std::vector<std::vector<StepDelay>> delays_by_step(Ranks ranks) {
  std::map<std::size_t, std::vector<std::pair<std::uint32_t, StepDelay>>> by_number;
  for (std::uint32_t i = 0; i < ranks.size(); ++i) {
    const RankProfile& rank = ranks[i];
    std::vector<double> comm(rank.steps.size());
    for (const CollectiveCall& call : rank.collectives.calls) {
      if (call.step) comm[*call.step] += to_double(rank.collectives.exposed(call, call));
    }
    for (std::size_t step = 0; step < comm.size() && !rank.collectives.calls.empty(); ++step) {
      if (rank.steps[step].use != StepUse::kSteady) continue;
      by_number[rank.steps[step].number.value_or(step)].push_back(
          {i, {step, -comm[step] / static_cast<double>(rank.ledgers.size())}});
    }
  }
  std::vector<std::vector<StepDelay>> delays(ranks.size());
  for (const auto& [number, members] : by_number) {
    if (members.size() < 2) continue;
    std::vector<double> values;
    for (const auto& [rank, own] : members) values.push_back(own.delay);
    const double latest = std::ranges::max(values);
    const double usual = usual_of(std::move(values));
    for (const auto& [rank, own] : members) {
      delays[rank].push_back({own.step, own.delay - usual, own.delay == latest && latest > usual});
    }
  }
  return delays;
}

/// How delays vary from step to step, pooled over the ranks.
struct Noise {
  double variance = 0;
  double freedom = 0;
  double usual_distance = 0;
};

Noise noise_of(const std::vector<std::vector<StepDelay>>& delays,
               const std::vector<Lateness>& all) {
  Noise noise;
  std::vector<double> distances;
  for (std::size_t rank = 0; rank < delays.size(); ++rank) {
    for (const auto& [step, delay, last] : delays[rank]) {
      noise.variance += std::pow(delay - all[rank].mean, 2);
      if (delay != 0) distances.push_back(std::abs(delay));
    }
    if (!delays[rank].empty()) noise.freedom += static_cast<double>(delays[rank].size() - 1);
  }
  // Each step's usual rank is at 0 by construction, which takes one rank's worth of freedom.
  noise.freedom *= 1 - 1 / static_cast<double>(delays.size());
  if (noise.freedom > 0) noise.variance /= noise.freedom;
  if (distances.size() > 2) noise.usual_distance = usual_of(std::move(distances));
  return noise;
}

/// With one step there is no noise from step to step, so a rank must stand out from the spread of
/// those that are not nearly as late.
bool stands_out(const Lateness& own, const std::vector<Lateness>& all, double step) {
  std::vector<double> others;
  for (const Lateness& other : all) {
    if (other.steps > 0 && other.mean < kNearlyAlways * own.mean) others.push_back(other.mean);
  }
  if (others.size() + 1 < kFewestRanksForSpread && own.mean > kUntestedShare * step) return true;
  if (others.size() < 2) return false;
  const auto count = static_cast<double>(others.size());
  const double factor =
      t_quantile(count - 1, kFalseAlarms / static_cast<double>(all.size())).value_or(0);
  return own.mean - mean(others).value_or(0) >
         factor * standard_deviation(others).value_or(0) * std::sqrt(1 + 1 / count);
}

/// The collectives at which a rank could have been last. Waiting that compute does not hide brings
/// the ranks level again, so each such call is a fresh trial.
struct Trials {
  double count = 0;
  double last = 0;
  double expected = 0;  // were each member as likely to be last

  /// Chernoff's bound on the chance of being last so often.
  [[nodiscard]] double chance() const {
    const auto term = [](double seen, double due) {
      return seen > 0 ? seen * std::log(seen / due) : 0;
    };
    return std::exp(-term(last, expected) - term(count - last, count - expected));
  }
};

std::vector<Trials> count_trials(const MatchedCollectives& collectives) {
  const Ranks ranks = collectives.ranks;
  std::vector<Trials> all(ranks.size());
  for (const MatchedCollective& meeting : collectives.matching.collectives) {
    const CallRef first = meeting.calls.front();
    if (kind_of(ranks, first).has_peers() ||
        !ranks[first.rank].is_steady(call_of(ranks, first).step)) {
      continue;
    }
    Nanos waited{};
    Nanos exposed{};
    for (const CallRef ref : meeting.calls) {
      waited += collectives.outcomes[ref].own_wait;
      exposed += collectives.outcomes[ref].exposed_wait;
    }
    if (waited == 0ns || 2 * exposed < waited) continue;
    for (const CallRef ref : meeting.calls) {
      Trials& trials = all[ref.rank];
      ++trials.count;
      trials.expected += 1 / static_cast<double>(meeting.calls.size());
      if (collectives.outcomes[first].last == ref) ++trials.last;
    }
  }
  return all;
}

bool is_nearly_always_last(const Trials& trials, std::size_t ranks) {
  return trials.count > 0 && trials.last >= kNearlyAlways * trials.count &&
         trials.chance() < kFalseAlarms / static_cast<double>(ranks);
}

/// Of ranks that are late together, as those of one host are, only one can be last.
void include_companions(std::vector<Lateness>& all) {
  constexpr double kAsLate = 0.9;
  const auto latest = std::ranges::max_element(
      all, {}, [](const Lateness& own) { return own.beyond_chance ? own.mean : 0; });
  if (!latest->beyond_chance) return;
  for (Lateness& own : all) {
    const bool is_alike =
        own.mean >= kAsLate * latest->mean && own.worst_step == latest->worst_step;
    own.beyond_chance = own.beyond_chance || is_alike;
  }
}

}  // namespace

double usual_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<Lateness> measure_lateness(const MatchedCollectives& collectives) {
  const Ranks ranks = collectives.ranks;
  const std::vector<std::vector<StepDelay>> delays = delays_by_step(ranks);
  std::vector<Lateness> all(ranks.size());
  double worst_of_all = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    Lateness& own = all[rank];
    own.steps = delays[rank].size();
    for (const auto& [step, delay, last] : delays[rank]) {
      own.mean += delay / static_cast<double>(own.steps);
      if (delay > own.worst) std::tie(own.worst_step, own.worst) = std::pair(step, delay);
    }
    own.late_steps = static_cast<std::size_t>(std::ranges::count_if(
        delays[rank], [&](const StepDelay& one) { return one.delay > own.worst / 4; }));
    worst_of_all = std::max(worst_of_all, own.worst);
  }
  std::vector<double> means;
  means.reserve(all.size());
  for (const Lateness& own : all) means.push_back(own.mean);
  const double usual = usual_of(means);
  const Noise noise = noise_of(delays, all);
  const double factor =
      t_quantile(noise.freedom, kFalseAlarms / static_cast<double>(ranks.size())).value_or(0);
  const auto like_the_worst =
      std::ranges::count_if(all, [&](const Lateness& own) { return own.worst > worst_of_all / 3; });
  for (Lateness& own : all) own.mean -= usual;
  const std::vector<Trials> trials = count_trials(collectives);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    Lateness& own = all[rank];
    if (own.steps == 0) continue;
    const double step = to_double(ranks[rank].ledgers.front().step);
    const bool steady =
        noise.freedom > 0
            ? own.mean > factor * std::sqrt(noise.variance / static_cast<double>(own.steps))
            : stands_out(own, all, step);
    const bool plain = std::ranges::all_of(
        delays[rank], [&](auto& one) { return one.delay > kPlainShare * step; });
    const bool lone_outlier =
        like_the_worst == 1 && own.worst == worst_of_all &&
        own.worst > std::max(kOutlier * noise.usual_distance, kPlainShare * step);
    const bool always_last =
        own.steps >= kLongRun && std::ranges::all_of(delays[rank], &StepDelay::last);
    own.beyond_chance = steady || always_last || plain || lone_outlier ||
                        is_nearly_always_last(trials[rank], ranks.size());
  }
  include_companions(all);
  return all;
}

}  // namespace laptime
