#include "laptime/commands/compare/summary.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/diff/summary.h"
#include "laptime/explain/traffic_facts.h"
#include "laptime/model/profile/breakdown.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

constexpr std::size_t kMostNamedRuns = 4;

using Runs = std::vector<const Standing*>;

Runs runs_where(const Comparison& comparison, auto&& holds) {
  Runs runs;
  for (const Standing& run : comparison.rows) {
    if (holds(run)) runs.push_back(&run);
  }
  return runs;
}

std::string names_of(const Runs& runs) {
  std::vector<std::string> names;
  for (const Standing* run : runs) names.push_back(run->name);
  return list_in_words(names, kMostNamedRuns);
}

Runs measured(const Comparison& comparison) {
  return runs_where(comparison, [](const Standing& run) { return run.speedup.has_value(); });
}

bool same_work(const Comparison& comparison) {
  return std::ranges::all_of(comparison.rows, [](auto& run) { return run.work.value_or(1) == 1; });
}

std::string on_devices(const Standing& run) {
  return count_of(run.devices, run.job.host_only() ? "rank" : "device");
}

std::optional<std::string> scaling_text(const Comparison& comparison) {
  const Standing& base = comparison.rows[comparison.baseline];
  const Runs larger = runs_where(
      comparison, [&](const Standing& run) { return run.devices > base.devices && run.speedup; });
  if (larger.empty()) return std::nullopt;
  std::vector<std::string> clauses;
  bool pays = false;
  for (const Standing* run : larger) {
    const double gain = *run->speedup * run->work.value_or(1);
    pays = pays || gain > 1;
    const Judgement& judgement = run->diff->judgement;
    const bool decided =
        judgement.verdict == Verdict::kSlower || judgement.verdict == Verdict::kFaster;
    const std::string change =
        run->work.value_or(1) != 1
            ? fmt::format("has {}x the throughput", format_number(gain))
            : "is " + (decided ? size_of_change(judgement) : "about as fast");
    clauses.push_back(fmt::format("{} {} on {} ({} efficiency)", run->name, change, run->devices,
                                  format_percent(*run->efficiency)));
  }
  return fmt::format("{} {} on {}, {}.", pays ? "Against" : "More devices do not pay: against",
                     base.name, base.devices, list_in_words(clauses, kMostNamedRuns));
}

std::optional<std::string> cost_text(const Comparison& comparison) {
  const Runs runs = measured(comparison);
  const auto by_devices = std::ranges::minmax(runs, {}, &Standing::devices);
  if (by_devices.min->devices == by_devices.max->devices) return std::nullopt;
  const auto [dearest, cheapest] = std::ranges::minmax(runs, {}, &Standing::efficiency);
  if (dearest->efficiency <= 0) return std::nullopt;
  return fmt::format("{} costs least, at {} device-seconds per step; {} costs {}x as much{}.",
                     cheapest->name, format_number(cheapest->device_seconds()), dearest->name,
                     format_number(*cheapest->efficiency / *dearest->efficiency),
                     same_work(comparison) ? "" : " for the same work");
}

/// What most of the step is, in the runs where that is not compute.
void add_bounds(const Comparison& comparison, std::vector<std::string>& lines) {
  const auto add = [&](Nanos Breakdown::*part, const char* words) {
    const auto fraction = [&](const Standing& run) {
      return share(breakdown(run.job.ledger).*part, run.job.ledger.step).value_or(0);
    };
    const Runs runs =
        runs_where(comparison, [&](const Standing& run) { return fraction(run) > 0.5; });
    if (runs.empty()) return;
    const auto [least, most] =
        std::ranges::minmax(runs, {}, [&](auto run) { return fraction(*run); });
    const std::string low = format_percent(fraction(*least));
    const std::string high = format_percent(fraction(*most));
    lines.push_back(
        fmt::format("{} {} of the step in {}.", words, low == high ? low : low + " to " + high,
                    runs.size() == comparison.rows.size() ? "every run" : names_of(runs)));
  };
  add(&Breakdown::comm, "Exposed communication is");
  add(&Breakdown::idle, "Idle time is");
}

std::optional<std::string> stragglers_text(const Comparison& comparison) {
  std::vector<std::string> clauses;
  for (const Standing& run : comparison.rows) {
    const std::vector<int>& ranks = run.job.cross_rank.late_ranks;
    if (!ranks.empty()) clauses.push_back(ranks_label(ranks) + " in " + run.name);
  }
  if (!clauses.empty()) return "Stragglers: " + list_in_words(clauses, kMostNamedRuns) + ".";
  const Runs checked = runs_where(comparison, [](auto& run) {
    return run.job.cross_rank.matched > 0 && untraced_label(run.job).empty();
  });
  if (checked.empty()) return std::nullopt;
  return fmt::format("No rank is a straggler in {}.",
                     checked.size() == comparison.rows.size() ? "any run" : names_of(checked));
}

}  // namespace

Paragraph compare_headline(const Comparison& comparison) {
  const Runs runs = measured(comparison);
  if (runs.size() < 2) return {{"Unsure which run is fastest: steps are missing"}, Tone::kHeadline};
  const Standing& best = **std::ranges::max_element(runs, {}, &Standing::speedup);
  const auto with_diff = std::ranges::find_if(runs, [](auto run) { return run->diff.has_value(); });
  std::vector<std::pair<std::string, Verdict>> others;
  for (const Standing* run : runs) {
    if (run == &best) continue;
    others.emplace_back(run->name,
                        judge(best.job, run->job, (*with_diff)->diff->options.verdict).verdict);
  }
  const std::string text = fmt::format(
      "{} {}: {} per step{} on {}", best.name,
      same_work(comparison) ? "is fastest" : "has the shortest step, though not the same work",
      format_time(best.job.ledger.step), best.job.stage ? " in " + *best.job.stage : "",
      on_devices(best));
  return {{text + ties_text(others)}, Tone::kHeadline};
}

Paragraph compare_conclusions(const Comparison& comparison) {
  Paragraph notes;
  for (const auto& text : {scaling_text(comparison), cost_text(comparison)}) {
    if (text) notes.lines.push_back(*text);
  }
  add_bounds(comparison, notes.lines);
  if (const auto text = stragglers_text(comparison)) notes.lines.push_back(*text);
  std::vector<std::string> lesser;
  for (const RunDifference& difference : comparison.comparability) {
    if (difference.severity == Severity::kWarning) {
      notes.lines.push_back("Not like for like: " + difference.message + ".");
    } else {
      lesser.push_back(difference.message);
    }
  }
  const bool all_counted =
      std::ranges::all_of(comparison.rows, [](const Standing& run) { return run.work == 1; });
  if (all_counted) notes.lines.emplace_back("A step is the same matrix work in every run.");
  if (!lesser.empty()) notes.lines.push_back("Set-ups differ: " + join(lesser, "; ") + ".");
  return notes;
}

}  // namespace laptime
