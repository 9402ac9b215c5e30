#include "laptime/commands/bisect/traced_causes.h"

#include "laptime/ingest/record_contents.h"

namespace laptime {

TracedCauses::TracedCauses(const std::optional<TracedPair>& pair, const SearchLimits& limits,
                           SideNames names, Warnings& warnings) {
  if (!pair) return;
  try {
    fast_ = traced_job(pair->fast, {});
    slow_ = traced_job(pair->slow, {});
  } catch (const Error& error) {
    warnings.push_back({"no-cause", std::string("the traces give no cause: ") + error.what()});
    return;
  }
  // The search timed many runs without the profiler, so the causes are fitted to its change.
  std::optional<Judgement> searched;
  if (pair->steps && fast_.has_steps() && slow_.has_steps()) {
    searched = {.verdict = Verdict::kSlower, .a = (*pair->steps)[0], .b = (*pair->steps)[1]};
  }
  const DiffOptions options{.verdict = {.threshold = limits.threshold}, .names = std::move(names)};
  add_new_warnings(warnings,
                   diff_.emplace(laptime::diff(fast_, slow_, options, searched)).warnings);
}

}  // namespace laptime
