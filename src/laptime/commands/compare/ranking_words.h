// A ranking's figures as people read them.
#pragma once

#include "laptime/compare/ranking.h"
#include "laptime/report/report.h"

namespace laptime {

/// A sentence names this many runs at most, and counts the others.
constexpr std::size_t kMaxNamedRuns = 4;

/// "1.21x", "5.7x".
std::string ratio_text(double ratio);
std::string plural_item(const std::string& item);

/// Returns "baseline", a ratio, or null where no speed-up can be claimed.
Value speedup_cell(const Ranking& ranking, const RankedRun& entry);

/// Returns what stands between the name of the run with the shortest step and its time.
const char* best_step_words(bool same_work);

/// Returns what follows the name of the best run: those of `others` that are not plainly slower.
std::string ties_text(const Ranking& ranking, const RankedRun& best,
                      const std::vector<const RankedRun*>& others);

/// Returns the 95% interval of an entry's speed-up, if it has both.
std::optional<RatioInterval> speedup_interval(const Ranking& ranking, const RankedRun& entry);

/// Returns the members of `first`, and then those of `second` that it lacks.
Object united(Object first, const Object& second);

/// Returns every metric under its key, and null for those that the run lacks.
Object figures_data(const Run& run);

/// The heading and the unit of a metric's column.
Column metric_column(Metric metric);
/// In that unit; null if the result lacks it.
Value metric_cell(const Run& run, Metric metric);
/// "1.78 s per run", "2340 output tokens/s".
std::string metric_text(const Run& run, Metric metric);

/// What a price is quoted for: a million tokens, steps or calls, or one of any other item.
struct CostUnit {
  double count;
  std::string words;  ///< "million output tokens"
};
CostUnit cost_unit(const Ranking& ranking, const RunGroup& group);
std::optional<double> cost_of(const Ranking& ranking, const RankedRun& entry);
std::string dollars_text(double dollars);

}  // namespace laptime
