// Tests whether a sampler's draws follow top-k and top-p.
//
// Each row has its own distribution, so draws cannot simply be counted together. Each draw is
// mapped to a random point of its token's interval in the row's cumulative distribution. For a
// right sampler those places are uniform from 0 to 1, whatever the row.
#pragma once

#include <span>

#include "laptime/measure/bench/operation.h"

namespace laptime::bench {

/// One row's distribution after top-k and top-p, in fp64.
class Nucleus {
 public:
  /// A `top_k` of 0 keeps all.
  Nucleus(std::span<const double> logits, std::int64_t top_k, double top_p, double temperature);

  /// Where a draw falls in the distribution, from 0 to 1. For a right sampler, that is uniform.
  struct Place {
    double exact = 0;      ///< If ties at the cut are dropped from the last token back.
    double loose = 0;      ///< Whichever of the ties are dropped.
    bool is_exact = true;  ///< The token survives the cut that `exact` assumes.
  };

  /// `jitter` is uniform from 0 to 1. Returns nothing for a token that may not be drawn.
  [[nodiscard]] std::optional<Place> place_of(double token, double jitter) const;

 private:
  using Entry = std::pair<double, std::size_t>;  // minus the logit, and the token

  std::span<const double> logits_;
  std::vector<Entry> entries_;  // those that survive top-k, the likeliest first
  std::vector<double> before_;  // the mass before each, and then the whole
  std::size_t kept_ = 0;
  std::size_t allowed_ = 0;  // `kept_`, and those that a sampler's rounding may keep too
};

/// Returns the p-value of a chi-square test that the places are uniform.
double uniformity_p_value(std::span<const double> places);
/// Returns the p-value of a test that their mean is a half, which finds a wrong temperature sooner.
double mean_p_value(std::span<const double> places);

}  // namespace laptime::bench
