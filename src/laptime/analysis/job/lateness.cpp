#include "laptime/analysis/job/lateness.h"

#include <map>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// The chance of naming any rank in a job that has only noise. Hosts' noise has long tails, so it is
// set low.
constexpr double kFalseAlarmRate = 0.001;
// A single delay is an outlier from this many times the median delay on: about eight standard
// deviations.
constexpr double kOutlierFactor = 12;
// A delay of this share of a step is too large to be noise.
constexpr double kObviousShareOfStep = 0.25;
// Of two ranks, one is last in so many steps once in 16 times; of more ranks, far less often.
constexpr std::size_t kMinStepsAlwaysLast = 5;
// Ranks that take turns, by the step or by the layer, are last at fewer of their collectives.
constexpr double kNearlyAlways = 0.8;
// A rank with this share of another's delay may be a straggler too, and so is no measure of noise.
constexpr double kNearlyAsLate = 0.8;
// Two or three ranks and one step show little of the noise, which is rarely this share of a step.
constexpr std::size_t kMinRanksForSpread = 4;
constexpr double kUntestedShareOfStep = 0.2;
// A step counts as late if its delay exceeds the rank's worst divided by this.
constexpr double kLateStepDivisor = 4;
// An outlier is alone if no other rank has a delay above it divided by this.
constexpr double kLoneOutlierDivisor = 3;

struct StepDelay {
  std::size_t step;
  double delay;
  bool last = false;  ///< No rank was later in this step.
};

/// Returns each rank's delay against the median rank, in each of its steady steps that another rank
/// has too.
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
    const double usual = lower_median(std::move(values));
    for (const auto& [rank, own] : members) {
      delays[rank].push_back({own.step, own.delay - usual, own.delay == latest && latest > usual});
    }
  }
  return delays;
}

/// How delays vary from step to step, pooled over the ranks.
struct Noise {
  double variance = 0;
  double freedom = 0;  ///< Degrees of freedom.
  double median_delay = 0;
  double t_factor = 0;  ///< How many standard errors a mean delay must exceed.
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
  // Each step's median rank is at 0 by construction, which takes one rank's worth of freedom.
  noise.freedom *= 1 - 1 / static_cast<double>(delays.size());
  if (noise.freedom > 0) noise.variance /= noise.freedom;
  const double tail = kFalseAlarmRate / static_cast<double>(delays.size());
  noise.t_factor = t_quantile(noise.freedom, tail).value_or(0);
  if (distances.size() > 2) noise.median_delay = lower_median(std::move(distances));
  return noise;
}

/// With one step there is no noise from step to step, so a rank must stand out from the spread of
/// those that are not nearly as late.
bool stands_out(const Lateness& own, const std::vector<Lateness>& all, double step) {
  std::vector<double> others;
  for (const Lateness& other : all) {
    if (other.steps > 0 && other.mean < kNearlyAsLate * own.mean) others.push_back(other.mean);
  }
  if (others.size() + 1 < kMinRanksForSpread && own.mean > kUntestedShareOfStep * step) return true;
  if (others.size() < 2) return false;
  const auto count = static_cast<double>(others.size());
  const double factor =
      t_quantile(count - 1, kFalseAlarmRate / static_cast<double>(all.size())).value_or(0);
  return own.mean - mean(others).value_or(0) >
         factor * standard_deviation(others).value_or(0) * std::sqrt(1 + 1 / count);
}

/// The collectives at which a rank could have been last. Waiting that compute does not hide brings
/// the ranks level again, so each such call is a fresh trial.
struct Trials {
  double count = 0;
  double last = 0;
  double expected = 0;  // how often it would be last if every member were as likely to be

  /// Returns Chernoff's bound on the chance of being last so often.
  [[nodiscard]] double chance() const {
    const auto term = [](double seen, double expected_count) {
      return seen > 0 ? seen * std::log(seen / expected_count) : 0;
    };
    return std::exp(-term(last, expected) - term(count - last, count - expected));
  }
};

std::vector<Trials> count_trials(const MatchedCollectives& collectives) {
  const Ranks ranks = collectives.ranks;
  std::vector<Trials> all(ranks.size());
  for (const MatchedCollective& collective : collectives.matching.collectives) {
    const CallRef first = collective.calls.front();
    if (kind_of(ranks, first).has_peers() || !is_in_steady_step(ranks, first)) continue;
    Nanos waited{};
    Nanos exposed{};
    for (const CallRef ref : collective.calls) {
      waited += collectives.outcomes[ref].own_wait;
      exposed += collectives.outcomes[ref].exposed_wait;
    }
    if (waited == 0ns || 2 * exposed < waited) continue;
    for (const CallRef ref : collective.calls) {
      Trials& trials = all[ref.rank];
      ++trials.count;
      trials.expected += 1 / static_cast<double>(collective.calls.size());
      if (collectives.outcomes[first].last == ref) ++trials.last;
    }
  }
  return all;
}

bool is_nearly_always_last(const Trials& trials, std::size_t ranks) {
  return trials.count > 0 && trials.last >= kNearlyAlways * trials.count &&
         trials.chance() < kFalseAlarmRate / static_cast<double>(ranks);
}

/// Of ranks that are late together, as those of one host are, only one can be last. So ranks that
/// are about as late as the latest straggler, and worst in the same step, are stragglers too.
void include_equally_late(std::vector<Lateness>& all) {
  constexpr double kEquallyLate = 0.9;  // a common cause delays ranks by nearly the same time
  const auto latest = std::ranges::max_element(
      all, {}, [](const Lateness& own) { return own.beyond_chance ? own.mean : 0; });
  if (!latest->beyond_chance) return;
  for (Lateness& own : all) {
    if (own.mean >= kEquallyLate * latest->mean && own.worst_step == latest->worst_step) {
      own.beyond_chance = true;
    }
  }
}

Lateness summarise_delays(const std::vector<StepDelay>& delays) {
  Lateness lateness{.steps = delays.size()};
  for (const StepDelay& one : delays) {
    lateness.mean += one.delay / static_cast<double>(lateness.steps);
    if (one.delay > lateness.worst) {
      lateness.worst = one.delay;
      lateness.worst_step = one.step;
    }
  }
  for (const StepDelay& one : delays) {
    if (one.delay > lateness.worst / kLateStepDivisor) ++lateness.late_steps;
  }
  return lateness;
}

/// Tests a rank's mean delay against the noise from step to step, or against the other ranks if
/// there is only one step.
bool is_late_on_average(const Lateness& own, const std::vector<Lateness>& all, const Noise& noise,
                        double step) {
  if (noise.freedom <= 0) return stands_out(own, all, step);
  return own.mean > noise.t_factor * std::sqrt(noise.variance / static_cast<double>(own.steps));
}

}  // namespace

double lower_median(std::vector<double> values) {
  CHECK(!values.empty());
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<Lateness> measure_lateness(const MatchedCollectives& collectives) {
  const Ranks ranks = collectives.ranks;
  const std::vector<std::vector<StepDelay>> delays = delays_by_step(ranks);
  std::vector<Lateness> all;
  std::vector<double> means;
  for (const std::vector<StepDelay>& of_rank : delays) {
    all.push_back(summarise_delays(of_rank));
    means.push_back(all.back().mean);
  }
  const Noise noise = noise_of(delays, all);
  const double usual = lower_median(means);
  for (Lateness& own : all) own.mean -= usual;

  const double worst_of_all = std::ranges::max(all, {}, &Lateness::worst).worst;
  const auto ranks_with_outliers = std::ranges::count_if(
      all, [&](const Lateness& own) { return own.worst > worst_of_all / kLoneOutlierDivisor; });
  const std::vector<Trials> trials = count_trials(collectives);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    Lateness& own = all[rank];
    if (own.steps == 0) continue;
    const double step = to_double(ranks[rank].ledgers.front().step);
    const double obvious_delay = kObviousShareOfStep * step;
    const bool is_obviously_late =
        std::ranges::all_of(delays[rank], [&](auto& one) { return one.delay > obvious_delay; });
    const bool has_lone_outlier =
        ranks_with_outliers == 1 && own.worst == worst_of_all &&
        own.worst > std::max(kOutlierFactor * noise.median_delay, obvious_delay);
    const bool is_always_last =
        own.steps >= kMinStepsAlwaysLast && std::ranges::all_of(delays[rank], &StepDelay::last);
    own.beyond_chance = is_late_on_average(own, all, noise, step) || is_always_last ||
                        is_obviously_late || has_lone_outlier ||
                        is_nearly_always_last(trials[rank], ranks.size());
  }
  include_equally_late(all);
  return all;
}

}  // namespace laptime
