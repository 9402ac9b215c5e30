#include "laptime/compare/pair.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/compare/dashboard.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {
namespace {

/// As in a dashboard, a row of `laptime bench` is set only against the same workload and shape.
void refuse_different_rows(const Run& a, const Run& b) {
  if (!a.bench || !b.bench) return;
  if (bench::Machine(b.name, b.bench).counterpart(*a.bench_row) != nullptr) return;
  throw Error(fmt::format("{} and {} are of different workloads or shapes", a.source, b.source));
}

std::string why_not_comparable(const Run& a, const Run& b) {
  for (const Run* run : {&a, &b}) {
    const Run& other = run == &a ? b : a;
    if (!run->passed()) {
      return run->source + ": did not pass, so it has no time to compare: " + run->reason;
    }
    if (run->basis == Basis::kWall) {
      return run->source + " has no steps, and its wall time cannot be set against the other's " +
             other.item + "s";
    }
    if (run->steps && !run->steps->timed && other.steps) {
      return run->source +
             ": has neither step times nor timestamps, so it compares only with a log of the same "
             "kind";
    }
  }
  if (a.item != b.item) {
    return fmt::format("{} times a {} and {} a {}, so they cannot be compared", a.source, a.item,
                       b.source, b.item);
  }
  return fmt::format(
      "{} and {} have no figure that can be compared; `laptime compare` shows what they have",
      a.source, b.source);
}

}  // namespace

RunPair compare_pair(Run a, Run b, const CompareOptions& options,
                     std::optional<double> fail_above) {
  a.name = "A";
  b.name = "B";
  std::vector<Run> runs;
  runs.push_back(std::move(a));
  runs.push_back(std::move(b));
  Ranking ranking = rank_runs(std::move(runs), options);
  const std::optional<Comparison> comparison =
      ranking.compare(ranking.entries[0], ranking.entries[1]);
  refuse_different_rows(ranking.entries[0].run, ranking.entries[1].run);
  if (!comparison) throw Error(why_not_comparable(ranking.entries[0].run, ranking.entries[1].run));
  RunPair pair{.a = std::move(ranking.entries[0].run),
               .b = std::move(ranking.entries[1].run),
               .comparison = *comparison,
               .comparability = std::move(ranking.comparability),
               .options = options.verdict};
  if (fail_above) pair.gate = check_gate(pair.a, pair.b, pair.comparison, options, *fail_above);
  return pair;
}

}  // namespace laptime
