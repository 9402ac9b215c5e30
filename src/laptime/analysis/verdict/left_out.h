// How much of B's slowness may hide in the steps that are in neither mean.
//
// Warm-up is told by time alone, so B's slow first steps can pass for it. Only a step that A had to
// warm up in too, the very first, and one that shows why it was slow are excused. The others count,
// as far as A has no steps that were left out for the same reason and are about as slow.
#pragma once

#include <string>

#include "laptime/model/steps/coverage.h"

namespace laptime {

struct HiddenTime {
  double change = 0;  ///< B's step minus A's, once the steps that are not excused count.
  std::string steps;  ///< Those, in words: "3 warm-up steps". Empty if they add nothing.

  double excused = 0;         ///< What B's excused steps took beyond A's, in all.
  std::string excused_steps;  ///< In words.
};

/// The steps are the means of each side, in nanoseconds.
HiddenTime hidden_time(const Coverage& a, double a_step, const Coverage& b, double b_step);

}  // namespace laptime
