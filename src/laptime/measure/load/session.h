// A whole `laptime load`: finding the server, warming it up, and each level in turn.
#pragma once

#include "laptime/measure/load/figures.h"
#include "laptime/measure/load/search.h"

namespace laptime {

struct LoadPoint {
  LoadRound round;
  LoadFigures figures;
  Warnings doubts;
  bool cached_by_counters = false;  ///< Its cached tokens are from /metrics, and not from replies.
};

struct LoadResult {
  LoadPlan plan;  ///< With the model that the server named.
  std::size_t warmups = 0;
  bool has_template = false;      ///< The client put the prompts in the chat template.
  bool has_estimates = false;     ///< Of a file's lengths.
  std::vector<LoadPoint> points;  ///< In the order in which they ran.
  LoadSearch search;
  bool interrupted = false;
  std::string error;  ///< What ended it early, after some level was measured.
  Warnings warnings;

  [[nodiscard]] bool meets_slo(const LoadPoint& point) const {
    return !point.round.interrupted && !point.figures.falls_behind &&
           point.figures.attainment() >= plan.attainment;
  }
  /// The one that the report is about: that of the highest throughput, among any that meet the SLO.
  [[nodiscard]] const LoadPoint& best() const;
};

/// It has at least one point. Throws if the server cannot be reached or refuses the warm-up, and
/// Interrupted if nothing was measured. Call it under an InterruptGuard.
LoadResult run_load(LoadPlan plan, const std::function<void(const std::string& line)>& say);

}  // namespace laptime
