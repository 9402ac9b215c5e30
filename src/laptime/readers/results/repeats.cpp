#include "laptime/readers/results/repeats.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "laptime/base/check.h"

namespace laptime {
namespace {

// Repeats seldom differ by more than these ratios. The first token's time is much the noisiest.
constexpr double kMaxRatioOfRepeats = 1.1;
constexpr double kMaxTtftRatioOfRepeats = 1.5;

/// At a fixed rate of requests any server has the same throughput, so latencies count too.
bool have_close_figures(const Run& a, const Run& b) {
  const std::array metrics{a.headline.value_or(Metric::kTokens), Metric::kTime, Metric::kTpot,
                           Metric::kTtft};
  return std::ranges::all_of(metrics, [&](Metric metric) {
    if (!a.figures.contains(metric) || !b.figures.contains(metric)) return true;
    const auto [low, high] = std::minmax(a.figures.at(metric).value, b.figures.at(metric).value);
    const double max_ratio = metric == Metric::kTtft ? kMaxTtftRatioOfRepeats : kMaxRatioOfRepeats;
    return high <= low * max_ratio;
  });
}

bool states_its_shape(const Run& result) {
  return std::ranges::any_of(result.facts,
                             [](const auto& fact) { return fact.second.role == FactRole::kShape; });
}

/// Tells whether `runs[next]` is one more of `repeats`, which are the indices of earlier runs with
/// the same facts.
bool continues_repeats(const std::vector<PastedRun>& runs, const std::vector<std::size_t>& repeats,
                       std::size_t next) {
  CHECK(!repeats.empty() && repeats.back() < next);
  const PastedRun& run = runs[next];
  if (!states_its_shape(run.result) && !run.above.is_numbered_repeat) return false;
  for (const std::size_t i : repeats) {
    if (!have_close_figures(runs[i].result, run.result)) return false;
  }
  if (!std::ranges::includes(runs[repeats.front()].above.commands, run.above.commands)) {
    return false;
  }
  // Whatever stands between the repeats must have stood above the first one too, except for the
  // commands of other loads. A run with no text above it stands under that of the run before.
  std::size_t first = repeats.front();
  while (first > 0 && runs[first].above.lines.empty()) --first;
  for (std::size_t i = repeats.back() + 1; i <= next; ++i) {
    if (!std::ranges::includes(runs[first].above.lines, runs[i].above.lines)) return false;
  }
  return true;
}

/// Replaces each series of repeats with its first run, which gets their mean.
std::vector<PastedRun> merge_pasted_repeats(std::vector<PastedRun> runs) {
  std::map<std::size_t, std::vector<std::size_t>> repeats_by_first;
  for (const std::vector<std::size_t>& alike : group_by_facts(runs)) {
    std::size_t first = alike.front();
    for (const std::size_t i : alike) {
      if (i != first && !continues_repeats(runs, repeats_by_first[first], i)) first = i;
      repeats_by_first[first].push_back(i);
    }
  }
  std::vector<PastedRun> merged;
  for (const auto& [first, repeats] : repeats_by_first) {
    std::vector<Run> results;
    for (const std::size_t i : repeats) results.push_back(std::move(runs[i].result));
    runs[first].result = merge_repeats(std::move(results)).at(0);
    merged.push_back(std::move(runs[first]));
  }
  return merged;
}

}  // namespace

std::vector<Run> tell_runs_apart(std::vector<PastedRun> runs) {
  inherit_headings(runs);
  std::vector<Run> results = name_by_headings(merge_pasted_repeats(std::move(runs)));
  for (Run& result : results) {
    if (result.runs < 2) continue;
    result.doubts.push_back({"repeats", Severity::kInfo,
                             "has outputs that show the same load, which are taken as repeats"});
  }
  name_by_load(results);
  return results;
}

std::vector<Run> tell_entries_apart(std::vector<Run> entries, bool keeps_repeats) {
  std::vector<PastedRun> runs;
  runs.reserve(entries.size());
  for (Run& entry : entries) {
    // All that a tool saves is in the facts, so an entry need not state its shape to be a repeat.
    const std::string place = fmt::format("entry {}", runs.size() + 1);
    runs.push_back({std::move(entry), place, {.is_numbered_repeat = true}});
  }
  if (keeps_repeats) return name_by_headings(std::move(runs));
  return name_by_headings(merge_pasted_repeats(std::move(runs)));
}

}  // namespace laptime
