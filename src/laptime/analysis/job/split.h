// Splits each ledger's lines of collectives into transfer and waiting.
#pragma once

#include "laptime/analysis/job/waiting.h"

namespace laptime {

/// Turns each line of matched collectives into one of transfer and one of waiting. Whatever was
/// not matched stays on the line as it was.
void split_ledgers(std::span<RankProfile> ranks, const Outcomes& outcomes);

}  // namespace laptime
