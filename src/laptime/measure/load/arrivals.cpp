#include "laptime/measure/load/arrivals.h"

#include <boost/random/gamma_distribution.hpp>

#include <span>

namespace laptime {
namespace {

/// No round has this number, so arrivals share their random numbers with no prompt.
constexpr std::uint64_t kArrivalsRound = ~std::uint64_t{0};

/// `progress` is 0 at the first request and 1 at the last.
double rate_on_ramp(const Ramp& ramp, double progress) {
  if (ramp.exponential) return ramp.from * std::pow(ramp.to / ramp.from, progress);
  return std::lerp(ramp.from, ramp.to, progress);
}

double draw_gap(double mean_gap, double burstiness, std::mt19937_64& random) {
  if (burstiness == kNoLimit) return mean_gap;
  // Boost's distribution gives the same numbers everywhere. The standard library's need not.
  return boost::random::gamma_distribution<double>(burstiness, mean_gap / burstiness)(random);
}

}  // namespace

std::mt19937_64 random_for(std::uint64_t seed, std::uint64_t round, std::uint64_t index) {
  return std::mt19937_64((seed * 0x9E3779B97F4A7C15U + round) * 0xBF58476D1CE4E5B9U + index);
}

std::vector<Nanos> arrival_times(std::size_t count, double rate, double burstiness,
                                 const std::optional<Ramp>& ramp, std::uint64_t seed) {
  std::mt19937_64 random = random_for(seed, kArrivalsRound, 0);
  const auto last_index = static_cast<double>(std::max<std::size_t>(count, 2) - 1);
  std::vector<double> seconds(count);
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    double current_rate = rate;
    if (ramp) current_rate = rate_on_ramp(*ramp, static_cast<double>(i) / last_index);
    total += draw_gap(1 / current_rate, burstiness, random);
    seconds[i] = total;
  }
  double scale = 1;
  if (!ramp && total != 0) scale = static_cast<double>(count) / rate / total;
  std::vector<Nanos> times;
  times.reserve(count);
  for (const double time : seconds) times.push_back(to_nanos(time * scale * 1e9));
  return times;
}

std::vector<Nanos> arrival_times(const LoadPlan& plan, double rate, std::size_t count) {
  if (!plan.is_self_timed) {
    return arrival_times(count, rate, plan.burstiness, plan.ramp, plan.seed_or_default());
  }
  const RequestTrace& trace = *plan.prompts.trace;
  std::vector<Nanos> times;
  for (const TracedRequest& request : std::span(trace.requests).first(count)) {
    times.push_back(to_nanos(to_double(request.time) * trace.rate() / rate));
  }
  return times;
}

}  // namespace laptime
