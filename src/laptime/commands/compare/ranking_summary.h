// The sentences of a ranking.
#pragma once

#include <set>

#include "laptime/compare/ranking.h"
#include "laptime/report/report.h"

namespace laptime {

/// Which is fastest, or why that cannot be said. It holds no ratio.
Paragraph ranking_headline(const Ranking& ranking);

/// What a reader must know first. All that is unknown takes one row, as do differing set-ups.
/// It leaves out the facts that are `shown_elsewhere`.
Table comparability_table(std::span<const RunDifference> notes,
                          const std::set<std::string>& shown_elsewhere,
                          std::optional<std::size_t> top);

/// Returns the facts whose values a ranking's tables show anyway.
std::set<std::string> facts_in_tables(const Ranking& ranking);

/// Each run against its baseline, for the `top` that differ most.
std::vector<std::string> ratio_sentences(const Ranking& ranking, std::size_t top);

/// Which is cheapest, and which are on the Pareto front.
std::vector<std::string> cost_sentences(const Ranking& ranking);

}  // namespace laptime
