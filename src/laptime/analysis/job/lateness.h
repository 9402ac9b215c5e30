// Finds the ranks that are later than the others, beyond what chance would give.
//
// All ranks' steps are equally long, so a rank is late by as much as it spends less of its step in
// collectives than the median rank does. That holds whether the others' time is waiting, or
// transfers that hidden waiting has pushed back.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// One rank's delays, in nanoseconds.
struct Lateness {
  double mean = 0;  ///< Per step.
  bool beyond_chance = false;
  std::size_t late_steps = 0;  ///< The steps whose delay is comparable to its worst.
  std::size_t steps = 0;       ///< Its steady steps that another rank has too.
  std::size_t worst_step = 0;
  double worst = 0;
};

/// Returns the lateness of each rank.
std::vector<Lateness> measure_lateness(const MatchedCollectives& collectives);

/// The lower median is an ordinary rank's value even where half of the ranks are slow. There must
/// be a value.
double lower_median(std::vector<double> values);

}  // namespace laptime
