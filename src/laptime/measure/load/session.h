// Runs a whole `laptime load`: finds the server, warms it up, and measures each level in turn.
#pragma once

#include "laptime/measure/load/figures.h"
#include "laptime/measure/load/search.h"
#include "laptime/measure/load/server_metrics.h"

namespace laptime {

/// What was measured at one level.
struct LoadPoint {
  LoadRound round;
  LoadFigures figures;
  MetricSeries metrics;
  Warnings warnings;
  bool cached_by_counters = false;  ///< The cached tokens are from /metrics, not from replies.
};

struct LoadResult {
  LoadPlan plan;  ///< With the model that the server named.
  std::size_t warmups = 0;
  bool has_template = false;      ///< The client put the prompts in the chat template.
  bool has_estimates = false;     ///< Some lengths of a file's prompts were estimated.
  std::vector<LoadPoint> points;  ///< In the order in which they ran.
  LoadSearch search;
  std::vector<std::string> traces;  ///< The files that the server's profiler wrote.
  bool interrupted = false;
  std::string error;  ///< What ended the load early, after some level was measured.
  Warnings warnings;

  [[nodiscard]] bool meets_slo(const LoadPoint& point) const {
    return !point.round.interrupted && !point.figures.falls_behind &&
           point.figures.attainment() >= plan.attainment;
  }
  /// Returns the point that the report is about: the one with the highest throughput, among any
  /// that meet the SLO.
  [[nodiscard]] const LoadPoint& best() const;
  /// Whether some request succeeded and, in a search, some level met the SLO.
  [[nodiscard]] bool passed() const;
};

/// The result has at least one point. Throws Error if the server cannot be reached or refuses the
/// warm-up, and Interrupted if nothing was measured. Call it under an InterruptGuard.
LoadResult run_load(LoadPlan plan, const std::function<void(const std::string& line)>& progress);

}  // namespace laptime
