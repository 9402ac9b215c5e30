#include "laptime/commands/diff/report.h"

#include "laptime/commands/diff/figure_report.h"
#include "laptime/commands/diff/log_report.h"
#include "laptime/commands/diff/trace_report.h"
#include "laptime/compare/explanation.h"

namespace laptime {

Report diff_report(const RunPair& pair, const ViewOptions& options) {
  const std::optional<LoadDiff> of_requests = explain_by_requests(pair.a, pair.b, pair.comparison);
  if (const auto traced = explain_by_traces(pair.a, pair.b, pair.comparison, pair.options)) {
    return trace_diff_report(pair, *traced, of_requests, options);
  }
  if (const auto logged = explain_by_logs(pair.a, pair.b, pair.comparison, pair.options);
      logged && !of_requests) {
    return log_diff_report(pair, *logged, options);
  }
  return figure_diff_report(pair, of_requests, options);
}

}  // namespace laptime
