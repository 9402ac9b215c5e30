#include "laptime/commands/compare/trace_summary.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/diff/summary.h"
#include "laptime/commands/views/comparability.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/explain/wording/traffic_text.h"
#include "laptime/model/profile/breakdown.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

// Above this share, a part of the step is more than all the others together.
constexpr double kMostOfStep = 0.5;

using Runs = std::vector<const TracedEntry*>;

Runs runs_where(const TracedRanking& traced, auto&& holds) {
  Runs runs;
  for (const TracedEntry& run : traced.rows) {
    if (holds(run)) runs.push_back(&run);
  }
  return runs;
}

std::string names_of(const Runs& runs) {
  std::vector<std::string> names;
  for (const TracedEntry* run : runs) names.push_back(run->name);
  return list_in_words(names, kMaxNamedRuns);
}

Runs measured(const TracedRanking& traced) {
  return runs_where(traced, [](const TracedEntry& run) { return run.ranked.speedup.has_value(); });
}

bool same_work(const TracedRanking& traced) {
  return std::ranges::all_of(traced.rows, [](auto& run) { return run.work.value_or(1) == 1; });
}

std::string on_devices(const TracedEntry& run) {
  return count_of(run.devices, run.job.host_only() ? "rank" : "device");
}

std::optional<std::string> scaling_text(const TracedRanking& traced) {
  const TracedEntry& base = traced.rows[traced.ranking.baseline];
  const Runs larger = runs_where(traced, [&](const TracedEntry& run) {
    return run.devices > base.devices && run.ranked.speedup && run.diff;
  });
  if (larger.empty()) return std::nullopt;
  std::vector<std::string> clauses;
  bool pays = false;
  for (const TracedEntry* run : larger) {
    const double gain = run->ranked.speedup.value() * run->work.value_or(1);
    pays = pays || gain > 1;
    const Judgement& judgement = run->diff.value().judgement;
    std::string change = "is about as fast";
    if (run->work.value_or(1) != 1) {
      change = fmt::format("has {}x the throughput", format_number(gain));
    } else if (is_change(judgement.verdict)) {
      change = "is " + size_of_change(judgement);
    }
    clauses.push_back(fmt::format("{} {} on {} ({} efficiency)", run->name, change, run->devices,
                                  format_percent(run->ranked.efficiency.value_or(0))));
  }
  return fmt::format("{} {} on {}, {}.", pays ? "Against" : "More devices do not pay: against",
                     base.name, base.devices, list_in_words(clauses, kMaxNamedRuns));
}

std::optional<std::string> cost_text(const TracedRanking& traced) {
  const Runs runs = measured(traced);
  if (runs.empty()) return std::nullopt;
  const auto by_devices = std::ranges::minmax(runs, {}, &TracedEntry::devices);
  if (by_devices.min->devices == by_devices.max->devices) return std::nullopt;
  const auto [costliest, cheapest] =
      std::ranges::minmax(runs, {}, [](const TracedEntry* run) { return run->ranked.efficiency; });
  if (costliest->ranked.efficiency <= 0) return std::nullopt;
  return fmt::format(
      "{} costs least, at {} device-seconds per step; {} costs {}x as much{}.", cheapest->name,
      format_number(cheapest->device_seconds()), costliest->name,
      format_number(cheapest->ranked.efficiency.value() / costliest->ranked.efficiency.value()),
      same_work(traced) ? "" : " for the same work");
}

/// Adds a line on the runs whose step is mostly communication, and one on those that mostly idle.
void add_bounds(const TracedRanking& traced, std::vector<std::string>& lines) {
  const auto add = [&](Nanos Breakdown::*part, const char* words) {
    const auto fraction = [&](const TracedEntry& run) {
      return share(breakdown(run.job.ledger).*part, run.job.ledger.step).value_or(0);
    };
    const Runs runs =
        runs_where(traced, [&](const TracedEntry& run) { return fraction(run) > kMostOfStep; });
    if (runs.empty()) return;
    const auto [least, most] =
        std::ranges::minmax(runs, {}, [&](auto run) { return fraction(*run); });
    std::string range = format_percent(fraction(*least));
    const std::string high = format_percent(fraction(*most));
    if (high != range) range += " to " + high;
    const std::string where = runs.size() == traced.rows.size() ? "every run" : names_of(runs);
    lines.push_back(fmt::format("{} {} of the step in {}.", words, range, where));
  };
  add(&Breakdown::comm, "Exposed communication is");
  add(&Breakdown::idle, "Idle time is");
}

/// Returns whether any speed-up is at the baseline's mix or sizes of steps.
bool is_like_for_like(const TracedRanking& traced) {
  return std::ranges::any_of(traced.rows, [](const TracedEntry& run) {
    const std::optional<Comparison>& comparison = run.ranked.comparison;
    return comparison && comparison->of_steps &&
           !like_for_like_words(*comparison->of_steps).empty();
  });
}

std::optional<std::string> stragglers_text(const TracedRanking& traced) {
  std::vector<std::string> clauses;
  for (const TracedEntry& run : traced.rows) {
    const std::vector<int>& ranks = run.job.cross_rank.late_ranks;
    if (!ranks.empty()) clauses.push_back(ranks_label(ranks) + " in " + run.name);
  }
  if (!clauses.empty()) return "Stragglers: " + list_in_words(clauses, kMaxNamedRuns) + ".";
  const Runs checked = runs_where(traced, [](auto& run) {
    return run.job.cross_rank.matched > 0 && untraced_label(run.job).empty();
  });
  if (checked.empty()) return std::nullopt;
  return fmt::format("No rank is a straggler in {}.",
                     checked.size() == traced.rows.size() ? "any run" : names_of(checked));
}

}  // namespace

Paragraph traced_headline(const TracedRanking& traced) {
  const Runs runs = measured(traced);
  if (runs.size() < 2) return {{"Unsure which run is fastest: steps are missing"}, Tone::kHeadline};
  const TracedEntry& best = **std::ranges::max_element(
      runs, {}, [](const TracedEntry* run) { return run->ranked.speedup; });
  std::vector<const RankedRun*> others;
  for (const TracedEntry* run : runs) others.push_back(&run->ranked);
  std::string text = best.name + best_step_words(same_work(traced)) +
                     format_time(best.job.ledger.step) + " per step";
  if (best.job.stage) text += " in " + *best.job.stage;
  text += " on " + on_devices(best);
  if (is_like_for_like(traced)) text += ", like for like";
  return {{text + ties_text(traced.ranking, best.ranked, others)}, Tone::kHeadline};
}

Paragraph traced_conclusions(const TracedRanking& traced) {
  Paragraph notes;
  for (const auto& text : {scaling_text(traced), cost_text(traced)}) {
    if (text) notes.lines.push_back(*text);
  }
  if (is_like_for_like(traced)) {
    notes.lines.emplace_back(
        "Speed-ups are for the baseline's steps; each mean is of the run's own.");
  }
  add_bounds(traced, notes.lines);
  if (const auto text = stragglers_text(traced)) notes.lines.push_back(*text);
  const bool all_counted =
      std::ranges::all_of(traced.rows, [](const TracedEntry& run) { return run.work == 1; });
  if (all_counted) notes.lines.emplace_back("A step is the same matrix work in every run.");
  const std::vector<std::string> in_the_table{"devices", "world_size", "traced_devices", "layout"};
  std::ranges::move(
      comparability_sentences(traced.ranking.comparability, "Set-ups differ: ", in_the_table),
      std::back_inserter(notes.lines));
  return notes;
}

}  // namespace laptime
