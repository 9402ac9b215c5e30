#include "laptime/readers/common/finish.h"

#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/extent.h"
#include "laptime/model/trace/normalise.h"

namespace laptime {

void warn_of_missing_times(std::size_t events, Warnings& warnings) {
  if (events == 0) return;
  warnings.push_back({"missing-times", "left out " + count_of(events, "event") +
                                           " without a valid start and duration"});
}

std::vector<Trace> finish_traces(std::vector<Trace> traces, Warnings warnings,
                                 const std::string& profiler) {
  // A decompressor and a reader both report a truncated file. The reader's warning comes second
  // and says more, so that is the one to keep.
  if (std::ranges::count(warnings, "truncated", &Warning::code) > 1) {
    warnings.erase(std::ranges::find(warnings, "truncated", &Warning::code));
  }
  for (Trace& trace : traces) {
    normalise(trace);
    warnings.insert(warnings.end(), trace.warnings.begin(), trace.warnings.end());
    trace.warnings.clear();
  }
  std::erase_if(traces, takes_no_time);
  if (traces.empty()) {
    std::string message = "holds no usable " + profiler + " events";
    if (!warnings.empty()) message += ": " + warnings.front().message;
    throw Error(message);
  }
  traces.front().warnings = std::move(warnings);
  return traces;
}

}  // namespace laptime
