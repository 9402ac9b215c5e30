// A ranking's figures as people read them.
#pragma once

#include "laptime/compare/ranking.h"
#include "laptime/report/report.h"

namespace laptime {

/// "1.21x", "5.7x".
std::string ratio_text(double ratio);
std::string plural_item(const std::string& item);

/// What follows the name of the best run: those that are not plainly slower, by their verdicts.
std::string ties_text(const std::vector<std::pair<std::string, Verdict>>& others);

/// The heading and the unit of a metric's column.
Column metric_column(Metric metric);
/// In that unit; null if the result lacks it.
Value metric_cell(const Run& result, Metric metric);
/// "1.78 s per run", "2340 output tokens/s".
std::string metric_text(const Run& result, Metric metric);

/// What a price is quoted for: a million tokens, steps or calls, or one of any other item.
struct CostUnit {
  double count;
  std::string words;  ///< "million output tokens"
};
CostUnit cost_unit(const Ranking& ranking, const RunGroup& group);
std::optional<double> cost_of(const Ranking& ranking, const Contender& entry);
std::string dollars_text(double dollars);

}  // namespace laptime
