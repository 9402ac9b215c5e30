// Tells which ranks ran a collective together, where the trace names no group.
#pragma once

#include "laptime/analysis/job/pairing.h"

namespace laptime {

/// The ranks of one collective leave it within microseconds, while other groups drift apart. If
/// that divides `members` cleanly into groups of one size, this returns the positions in each
/// group. Otherwise all members are one group.
std::vector<std::vector<std::size_t>> infer_subgroups(std::span<const CallList> members);

}  // namespace laptime
