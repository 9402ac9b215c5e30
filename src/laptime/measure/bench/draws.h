// Whether a sampler's draws follow top-k and top-p.
#pragma once

#include <span>

#include "laptime/measure/bench/operation.h"

namespace laptime::bench {

/// One row's distribution, in fp64.
class Nucleus {
 public:
  /// A `top_k` of 0 keeps all.
  Nucleus(std::span<const double> logits, std::int64_t top_k, double top_p, double temperature);

  /// Where a draw falls in the distribution, from 0 to 1. For a right sampler, that is uniform.
  struct Place {
    double exact = 0;      ///< If equal logits are cut from the last token back.
    double loose = 0;      ///< Whichever of them are cut.
    bool is_exact = true;  ///< That token stays in the first case.
  };

  /// `jitter` is uniform from 0 to 1. Gives nothing for a token that may not be drawn.
  [[nodiscard]] std::optional<Place> place_of(double token, double jitter) const;

 private:
  using Entry = std::pair<double, std::size_t>;  // minus the logit, and the token

  std::span<const double> logits_;
  std::vector<Entry> entries_;  // those that survive top-k, the likeliest first
  std::vector<double> before_;  // the mass before each, and then the whole
  std::size_t kept_ = 0;
  std::size_t allowed_ = 0;  // with those that rounding may keep
};

/// The chi-square test that places are uniform.
double uniformity(std::span<const double> places);
/// The chi-square test that their mean is a half. It sees a wrong temperature sooner.
double balance(std::span<const double> places);

}  // namespace laptime::bench
