#include "laptime/compare/ranking.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/compare/basis.h"
#include "laptime/compare/comparability.h"
#include "laptime/compare/groups.h"
#include "laptime/compare/metric.h"
#include "laptime/compare/prepare.h"
#include "laptime/compare/yields.h"
#include "laptime/ingest/step_runs.h"

namespace laptime {
namespace {

void set_metric(Ranking& ranking, RunGroup& group) {
  const Run& baseline = ranking.entries[group.baseline].run;
  std::vector<const Run*> measured;
  for (const std::size_t i : group.members) {
    if (!ranking.entries[i].run.figures.empty()) measured.push_back(&ranking.entries[i].run);
  }
  if (measured.empty()) return;
  if (need_rates(baseline, measured)) {
    for (const std::size_t i : group.members) {
      Run& run = ranking.entries[i].run;
      if (const std::optional<Figure> rate = items_per_second(run)) {
        run.figures[Metric::kItems] = *rate;
      }
    }
  }
  group.metric = choose_metric(baseline, measured, ranking.options);
}

/// Whether a group's baseline has the figure or the steps, and so has some other member.
bool is_reference_for_others(const Ranking& ranking, const RunGroup& group) {
  const Run& baseline = ranking.entries[group.baseline].run;
  if (!baseline.steps && !(group.metric && baseline.value(*group.metric))) return false;
  return std::ranges::any_of(group.members, [&](std::size_t i) {
    const Run& run = ranking.entries[i].run;
    return i != group.baseline && (run.steps || !run.figures.empty());
  });
}

void compare_with_baselines(Ranking& ranking) {
  const std::size_t first_baseline =
      ranking.groups[ranking.entries[ranking.baseline].group].baseline;
  for (RankedRun& entry : ranking.entries) {
    const RunGroup& group = ranking.groups[entry.group];
    const bool is_baseline = ranking.is_baseline(entry);
    entry.against = is_baseline ? first_baseline : group.baseline;
    const RankedRun& other = ranking.entries[entry.against];
    if (&other != &entry) entry.comparison = ranking.compare(other, entry);
    if (is_baseline) {
      if (is_reference_for_others(ranking, group)) entry.speedup = 1;
    } else if (entry.comparison && entry.comparison->is_sound) {
      entry.speedup = entry.comparison->speedup;
    }
  }
}

void check_options(const Ranking& ranking, const CompareOptions& options) {
  const auto any = [&](auto&& holds) {
    return std::ranges::any_of(ranking.entries,
                               [&](const RankedRun& entry) { return holds(entry.run); });
  };
  for (const std::string& word : options.allow) {
    if (!any([&](const Run& run) { return run.facts.contains(word); })) {
      check_allowed(word);
    }
  }
  if (!options.metric || !any([](const Run& run) { return run.passed(); })) return;
  const Metric metric = *options.metric;
  if (!any([&](const Run& run) { return run.value(metric).has_value(); })) {
    throw Error(fmt::format("--metric: no run has {}", name_of(metric)));
  }
}

void warn_of_unused_price(Ranking& ranking) {
  const bool lacks_count = std::ranges::any_of(ranking.entries, [](const RankedRun& entry) {
    return entry.price && entry.run.passed() && !entry.devices && !entry.per_dollar;
  });
  if (!lacks_count) return;
  ranking.warnings.push_back(
      {"price-unused", "--price: a cost needs the count of devices; see --set LABEL.devices=N"});
}

}  // namespace

bool RankedRun::extrapolated() const {
  return run.replicas != 1 ||
         std::ranges::count(run.doubts, "extrapolated", &Difference::field) > 0;
}

std::string RankedRun::label() const {
  if (run.replicas != 1) {
    return fmt::format("{} x{} (extrapolated)", run.name, run.replicas);
  }
  const bool says_so = contains(lower_case(run.name), "extrapolated");
  return extrapolated() && !says_so ? run.name + " (extrapolated)" : run.name;
}

std::vector<const RankedRun*> Ranking::measured(const RunGroup& group) const {
  std::vector<const RankedRun*> found;
  for (const std::size_t i : group.members) {
    if (group.metric && entries[i].run.value(*group.metric)) found.push_back(&entries[i]);
  }
  return found;
}

const RankedRun& Ranking::baseline_of(const RankedRun& entry) const {
  return entries[groups[entry.group].baseline];
}

const Comparison* Ranking::answer_for(const RankedRun& entry) const {
  if (!entry.comparison) return nullptr;
  const bool is_in_one_group = entries[entry.against].group == entry.group;
  return is_in_one_group || entries.size() == 2 ? &*entry.comparison : nullptr;
}

std::optional<Comparison> Ranking::compare(const RankedRun& a, const RankedRun& b) const {
  std::optional<Metric> metric = groups[a.group].metric;
  if (a.group != b.group) metric = choose_metric(a.run, {&a.run, &b.run}, options);
  // Traces without steps have no figures, and their lengths are still compared.
  if (a.run.steps && b.run.steps && !(has_whole_steps(a.run) && has_whole_steps(b.run))) {
    metric = std::nullopt;
  }
  return compare_runs(a.run, b.run, metric, options);
}

Ranking rank_runs(std::vector<Run> runs, const CompareOptions& options) {
  Ranking ranking{.options = options};
  ranking.comparability = choose_basis(runs, options.verdict.threshold, ranking.warnings);
  prepare_runs(runs, options);
  for (Run& run : runs) {
    RankedRun& entry = ranking.entries.emplace_back(RankedRun{std::move(run)});
    if (const std::optional<double> devices = entry.run.number("devices")) {
      entry.devices = std::round(*devices * entry.run.replicas);
    }
  }
  set_prices(ranking);
  group_entries(ranking);
  for (RunGroup& group : ranking.groups) set_metric(ranking, group);
  check_options(ranking, options);
  compare_with_baselines(ranking);
  for (RunGroup& group : ranking.groups) add_yields(ranking, group);
  add_comparability(ranking);
  warn_of_unused_price(ranking);
  return ranking;
}

}  // namespace laptime
