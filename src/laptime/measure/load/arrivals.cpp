#include "laptime/measure/load/arrivals.h"

#include <boost/random/gamma_distribution.hpp>

namespace laptime {
namespace {

double rate_on_ramp(const Ramp& ramp, double progress) {
  return ramp.exponential ? ramp.from * std::pow(ramp.to / ramp.from, progress)
                          : std::lerp(ramp.from, ramp.to, progress);
}

}  // namespace

std::mt19937_64 random_for(std::uint64_t seed, std::uint64_t round, std::uint64_t index) {
  return std::mt19937_64((seed * 0x9E3779B97F4A7C15U + round) * 0xBF58476D1CE4E5B9U + index);
}

std::vector<Nanos> arrival_times(std::size_t count, double rate, double burstiness,
                                 const std::optional<Ramp>& ramp, std::uint64_t seed) {
  std::mt19937_64 random = random_for(seed, ~std::uint64_t{0}, 0);
  std::vector<double> seconds(count);
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double gap =
        1 / (ramp
                 ? rate_on_ramp(*ramp, static_cast<double>(i) /
                                           static_cast<double>(std::max<std::size_t>(count - 1, 1)))
                 : rate);
    // Boost's gives the same numbers everywhere, and the standard's need not.
    seconds[i] = total += burstiness == kNoLimit ? gap
                                                 : boost::random::gamma_distribution<double>(
                                                       burstiness, gap / burstiness)(random);
  }
  const double scale = ramp || total == 0 ? 1 : static_cast<double>(count) / rate / total;
  std::vector<Nanos> times;
  times.reserve(count);
  for (const double time : seconds) times.push_back(to_nanos(time * scale * 1e9));
  return times;
}

}  // namespace laptime
