#include "laptime/compare/paces.h"

#include "laptime/compare/names.h"

namespace laptime {
namespace {

void add_ratios(PaceStanding& run, const StepStatistics& base) {
  const Judgement& judgement = run.diff->judgement;
  if (judgement.arbitrary_cuts || judgement.damaged) return;
  run.speedup = share(judgement.a, judgement.b);
  const LogSetting& own = run.stats.log.setting;
  const LogSetting& other = base.log.setting;
  std::optional<double> each = run.diff->work;  // on a device
  if (!base.timed) each = 1;
  if (own.devices > 0 && other.devices > 0) {
    const double devices = *own.devices / *other.devices;
    if (!each && own.global_batch > 0 && other.global_batch > 0) {
      each = *own.global_batch / *other.global_batch / devices;
    }
    if (each && base.timed) run.work = *each * devices;
  }
  if (each && run.speedup) run.efficiency = *run.speedup * *each;
}

}  // namespace

PaceComparison compare_paces(std::span<const StepStatistics> all_stats,
                             const std::optional<std::string>& baseline,
                             const VerdictOptions& options) {
  std::vector<std::string> paths;
  for (const StepStatistics& stats : all_stats) paths.push_back(stats.log.name);
  const auto [names, first] = name_runs(paths, baseline);
  PaceComparison comparison{.baseline = first};
  for (std::size_t i = 0; i < all_stats.size(); ++i) {
    PaceStanding& run = comparison.rows.emplace_back(PaceStanding{all_stats[i], names[i]});
    add_new(comparison.warnings, all_stats[i].log.warnings);
    if (i == first) {
      run.speedup = run.work = run.efficiency = 1;
      continue;
    }
    run.diff.emplace(diff(all_stats[first], all_stats[i],
                          {.verdict = options, .names = {names[first], names[i]}}));
    add_ratios(run, all_stats[first]);
    for (const Difference& difference : run.diff->comparability) {
      // More devices may share the same work.
      if (difference.field == "work" && run.work && std::abs(*run.work - 1) < 0.05) continue;
      comparison.comparability.push_back({difference, run.name});
    }
  }
  std::ranges::stable_sort(comparison.comparability, std::greater(), &Difference::severity);
  return comparison;
}

}  // namespace laptime
