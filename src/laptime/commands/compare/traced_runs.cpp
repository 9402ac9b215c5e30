#include "laptime/commands/compare/traced_runs.h"

#include "laptime/compare/explanation.h"
#include "laptime/compare/work.h"

namespace laptime {

TracedRanking::TracedRanking(const Ranking& of_traces) : ranking(of_traces) {
  for (const RankedRun& entry : ranking.entries) {
    const Run& run = entry.run;
    const Run& other = ranking.entries[entry.against].run;
    std::optional<Diff> diff =
        entry.comparison ? explain_by_traces(other, run, *entry.comparison, ranking.options.verdict)
                         : std::nullopt;
    rows.push_back({entry, *run.job, run.name, static_cast<std::size_t>(entry.devices.value_or(1)),
                    work_ratio(other, run), std::move(diff)});
  }
}

}  // namespace laptime
