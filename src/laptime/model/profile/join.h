// Joins two captures of one server's rank, which hold different steps of one run.
#pragma once

#include "laptime/model/profile/profile.h"

namespace laptime {

/// Returns whether `later` is of the same rank and devices as `first`, and begins after it.
bool can_follow(const RankProfile& later, const RankProfile& first);

/// `later` must be able to follow `rank`. The result keeps the first's memory and sketches.
void append_capture(RankProfile later, RankProfile& rank);

}  // namespace laptime
