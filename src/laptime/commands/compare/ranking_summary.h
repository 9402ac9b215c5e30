// The sentences of a ranking.
#pragma once

#include "laptime/compare/ranking.h"
#include "laptime/report/report.h"

namespace laptime {

/// Which is fastest, or why that cannot be said. It holds no ratio.
Paragraph ranking_headline(const Ranking& ranking);

/// What a reader must know first. All that is unknown takes one row, as do differing set-ups.
Table comparability_table(const Ranking& ranking, std::span<const RunDifference> notes,
                          std::size_t top);

/// Each run against its baseline, for the `top` that differ most.
std::vector<std::string> ratio_sentences(const Ranking& ranking, std::size_t top);

/// Which is cheapest, and which are on the Pareto front.
std::vector<std::string> cost_sentences(const Ranking& ranking);

}  // namespace laptime
