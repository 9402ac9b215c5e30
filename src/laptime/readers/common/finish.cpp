#include "laptime/readers/common/finish.h"

#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/normalise.h"

namespace laptime {

void note_timeless(std::size_t events, Warnings& warnings) {
  if (events == 0) return;
  warnings.push_back({"missing-times", "left out " + count_of(events, "event") +
                                           " without a valid start and duration"});
}

std::vector<Trace> finish_traces(std::vector<Trace> traces, Warnings warnings,
                                 const std::string& profiler) {
  // A decompressor and a reader both see a cut, and the reader can say more of it.
  if (std::ranges::count(warnings, "truncated", &Warning::code) > 1) {
    warnings.erase(std::ranges::find(warnings, "truncated", &Warning::code));
  }
  for (Trace& trace : traces) {
    normalise(trace);
    warnings.insert(warnings.end(), trace.warnings.begin(), trace.warnings.end());
    trace.warnings.clear();
  }
  std::erase_if(traces, [](const Trace& trace) { return extent(trace).empty(); });
  if (traces.empty()) {
    throw Error("holds no usable " + profiler + " events" +
                (warnings.empty() ? "" : ": " + warnings.front().message));
  }
  traces.front().warnings = std::move(warnings);
  return traces;
}

}  // namespace laptime
