// Which ranks are later than the others, beyond what chance would give.
#pragma once

#include "laptime/analysis/job/matched_collectives.h"

namespace laptime {

/// All ranks' steps are equally long, so a rank is late by as much as it spends less of them in
/// collectives than a usual rank does. That holds whether the others' time is waiting, or transfers
/// that hidden waiting has pushed back. Times are in nanoseconds.
struct Lateness {
  double mean = 0;  ///< Per step.
  bool beyond_chance = false;
  std::size_t late_steps = 0;
  std::size_t steps = 0;
  std::size_t worst_step = 0;
  double worst = 0;
};

/// One for each rank.
std::vector<Lateness> measure_lateness(const MatchedCollectives& collectives);

/// The lower median, so that it is an ordinary rank's even where half are slow.
double usual_of(std::vector<double> values);

}  // namespace laptime
