#include "laptime/analysis/replay/forecast.h"

#include "laptime/analysis/rank/sampled_steps.h"
#include "laptime/base/statistics.h"
#include "laptime/base/units.h"
#include "laptime/model/profile/breakdown.h"

namespace laptime {
namespace {

// A device's clock moves with its heat, so no step repeats more closely than this.
constexpr double kMinError = 0.025;
// A device that idled in the trace may lower its clock once it is kept busy: by this share of its
// idle share.
constexpr double kMaxThrottling = 0.2;
// Nine in ten of normal errors are within so many standard errors.
constexpr double kNinetyPercent = 1.645;
// The sampled steps must stand for this share of the job's time.
constexpr double kMinSampledShare = 0.5;

/// Returns the share of the rank's steady steps that each sampled step stands for.
std::vector<double> step_weights(const RankProfile& rank, std::span<const StepNodes> sampled) {
  std::vector<double> weights(sampled.size());
  for (const StepGroup& group : rank.groups) {
    std::vector<std::size_t> members;
    for (std::size_t i = 0; i < sampled.size(); ++i) {
      if (std::ranges::binary_search(group.steps, sampled[i].step)) members.push_back(i);
    }
    for (const std::size_t i : members) {
      weights[i] = static_cast<double>(group.steps.size()) / static_cast<double>(members.size()) /
                   static_cast<double>(rank.steady_count());
    }
  }
  return weights;
}

bool is_sampled_enough(const Job& job) {
  for (std::size_t i = 0; i < job.profile.ranks.size(); ++i) {
    const RankProfile& rank = job.profile.ranks[i];
    const std::vector<StepNodes>& steps = job.cross_rank.steps.value().ranks[i].steps;
    const std::vector<double> weights = step_weights(rank, steps);
    double time = 0;
    for (std::size_t k = 0; k < steps.size(); ++k) {
      time += weights[k] * to_double(rank.steps[steps[k].step].duration);
    }
    if (time <= 0 || time < kMinSampledShare * to_double(rank.ledgers.front().step)) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> why_no_replay(const Job& job) {
  if (job.host_only()) return "it has no device work; record the device's activity too";
  if (job.stage) return "only whole steps can be replayed, so leave out --stage";
  if (job.doubtful()) return "each of its steps lost kernels; record fewer steps";
  if (!job.cross_rank.steps) {
    const auto is_long = [](const RankProfile& rank) {
      return kernels_per_step(rank) > kMaxSampledWork;
    };
    if (std::ranges::any_of(job.profile.ranks, is_long)) {
      return "its steps have over " + count_of(kMaxSampledWork, "kernel") +
             "; mark shorter ones, and name them with --step";
    }
    return "it has no graph of these steps; use the trace, and not a profile from an earlier "
           "laptime";
  }
  if (!is_sampled_enough(job)) {
    return "its steps are too unlike each other; choose one kind of them with --kind";
  }
  return std::nullopt;
}

std::optional<Estimate> predict_unprofiled_step(const Job& job) {
  if (why_no_replay(job)) return std::nullopt;
  return Forecaster(job).estimate({});
}

Forecaster::Forecaster(const Job& job) : job_(job), graph_(job.cross_rank.steps.value()) {
  StepLengths traced;
  for (std::size_t i = 0; i < graph_.ranks.size(); ++i) {
    const RankProfile& rank = job.profile.ranks[i];
    weights_.push_back(step_weights(rank, graph_.ranks[i].steps));
    traced.emplace_back();
    for (const StepNodes& step : graph_.ranks[i].steps) {
      traced.back().push_back(to_double(rank.steps[step.step].duration));
    }
  }
  sampled_step_ = mean_of(traced);
  fit_to_trace();
  if (job.unprofiled_step) fit_profiler_cost(*job.unprofiled_step);
}

/// A loop of the steps starts otherwise than the capture did. Where it is quicker, the trace may
/// know of a wait that the graph does not. Where it is slower, the traced host may have been living
/// on its lead, which matters only if it is too slow without the profiler too.
void Forecaster::fit_to_trace() {
  const double traced = to_double(job_.ledger.step);
  const double looped =
      std::max(std::min(to_double(step({}, {.profiler = 0})), traced), to_double(step({})));
  if (looped <= 0) return;
  to_measured_ = traced / looped;
  misfit_ = std::abs(looped / traced - 1);
}

void Forecaster::fit_profiler_cost(Nanos measured) {
  constexpr int kHalvings = 8;
  constexpr double kMaxMultiple = 2;
  const auto error = [&] { return to_double(step({})) / to_double(measured) - 1; };
  // Where the device limits the step, the measurement says nothing of the profiler's cost.
  if (std::abs(error()) > kMinError) {
    double low = 0;
    double high = kMaxMultiple;
    for (int i = 0; i < kHalvings; ++i) {
      (error() > 0 ? low : high) = profiler_;
      profiler_ = (low + high) / 2;
    }
  }
  if (const double left = 1 + error(); left > 0) to_measured_ /= left;
}

double Forecaster::mean_of(const StepLengths& lengths) const {
  double total = 0;
  double weight = 0;
  for (std::size_t rank = 0; rank < lengths.size(); ++rank) {
    for (std::size_t i = 0; i < lengths[rank].size(); ++i) {
      total += weights_[rank][i] * lengths[rank][i];
      weight += weights_[rank][i];
    }
  }
  return total / weight;
}

/// A rare pause may be missing from the sample, or weigh too much in it. So as much of the
/// difference as pauses can explain goes with them, and the rest is in proportion to the step.
double Forecaster::for_all_steps(double of_sample, const Scenario& scenario,
                                 const Variation& variation) const {
  double pauses = 0;
  double pauses_left = 0;
  for (const Line& line : job_.ledger.lines) {
    if (!is_long_pause(line)) continue;
    pauses += to_double(line.time);
    pauses_left += to_double(line.time) * scenario.of(line.key).factor * variation.host;
  }
  const double step = to_double(job_.ledger.step);
  const double in_pauses = std::min(step - sampled_step_, pauses);
  if (pauses == 0 || step <= in_pauses) return of_sample * step / sampled_step_;
  const double corrected =
      of_sample * (step - in_pauses) / sampled_step_ + in_pauses * pauses_left / pauses;
  return std::max(corrected, of_sample * std::min(step / sampled_step_, 1.0) / 2);
}

Nanos Forecaster::step(const Scenario& scenario, Variation variation) const {
  variation.profiler *= profiler_;
  const double of_sample = mean_of(replay(graph_, edit_steps(job_, scenario, variation)));
  return to_nanos(to_measured_ * for_all_steps(of_sample, scenario, variation));
}

Estimate Forecaster::estimate(const Scenario& scenario) const {
  const Nanos time = step(scenario);
  const bool has_work_errors = std::ranges::any_of(
      scenario.lines, [](const auto& line) { return line.second.error + line.second.overrun > 0; });
  // The steps of a mix differ by design, which is no noise.
  double noise = 0;
  if (job_.profile.ranks.front().groups.size() == 1) {
    noise = kNinetyPercent * standard_error(job_.samples).value_or(0) / to_double(job_.ledger.step);
  }
  const double throttling =
      kMaxThrottling * share(breakdown(job_.ledger).idle, job_.ledger.step).value_or(0);
  const auto margin = [&](double sign) {
    const auto change = [&](const Variation& variation) {
      return to_double(step(scenario, variation) - time);
    };
    const double of_device =
        std::hypot(std::max(kMinError, misfit_), noise, sign > 0 ? throttling : 0);
    return to_nanos(std::hypot(change({.host_errors = sign}),
                               has_work_errors ? change({.work_errors = sign}) : 0,
                               of_device * to_double(time)));
  };
  return {time, std::max(time - margin(-1), time / 4), time + margin(1)};
}

Limit Forecaster::limit(const Scenario& scenario) const {
  constexpr double kQuicker = 0.9;
  std::vector<Nanos> steps;  // in the order of Limit
  for (const Tier tier : {Tier::kCompute, Tier::kComm, Tier::kCopy}) {
    Variation variation;
    variation.tiers.at(index_of(tier)) = kQuicker;
    steps.push_back(step(scenario, variation));
  }
  steps.push_back(step(scenario, {.host = kQuicker}));
  return static_cast<Limit>(std::ranges::min_element(steps) - steps.begin());
}

}  // namespace laptime
