// Tells which ranks ran a collective together, where the trace names no group.
#pragma once

#include "laptime/analysis/job/pairing.h"

namespace laptime {

/// Ranks of one collective leave it within microseconds, while other groups drift. If that parts
/// `members` cleanly into groups of one size, these are their positions; else all are one group.
std::vector<std::vector<std::size_t>> infer_subgroups(std::span<const Entries> members);

}  // namespace laptime
