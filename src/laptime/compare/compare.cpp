#include "laptime/compare/compare.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/compare/names.h"
#include "laptime/explain/features.h"

namespace laptime {
namespace {

// Padding, and work that is done twice at the edges of shards, are within this.
constexpr double kSameWork = 0.1;

std::optional<double> work_ratio(const Standing& run, const Standing& base) {
  const double own = matrix_flops(run.job) * static_cast<double>(run.devices);
  const double base_work = matrix_flops(base.job) * static_cast<double>(base.devices);
  if (own <= 0 || base_work <= 0) return std::nullopt;
  return std::abs(own / base_work - 1) <= kSameWork ? 1 : own / base_work;
}

/// The number of devices is what is being compared; what matters is whether the work is the same.
void add_differences(const Standing& run, const Standing& base, Comparison& comparison) {
  const auto add = [&](Difference difference) {
    comparison.comparability.push_back({std::move(difference), run.name});
  };
  for (const Difference& difference : run.diff->comparability) {
    if (difference.field != "world_size" && difference.field != "traced_devices") add(difference);
  }
  if (run.work && run.work != 1) {
    add({"work", Severity::kWarning,
         fmt::format("a step of {} is {}x the matrix work of one of {}, so its speed-up is not of "
                     "the same job; its efficiency allows for that",
                     run.name, format_number(*run.work), base.name)});
  } else if (!run.work && run.devices != base.devices) {
    add({"work", Severity::kWarning,
         fmt::format("without FLOP counts, a step of {} is only taken to be the same work as one "
                     "of {}; record with record_shapes=True to check",
                     run.name, base.name)});
  }
  if (!run.speedup) {
    add({"steps", Severity::kWarning,
         fmt::format("{} or {} has no whole steps, so there is no speed-up; use --step NAME, or "
                     "--whole if each capture is one unit of work",
                     run.name, base.name)});
  }
}

}  // namespace

Comparison compare_jobs(std::span<const Job> jobs, const std::optional<std::string>& baseline,
                        const VerdictOptions& options) {
  std::vector<std::string> paths;
  for (const Job& job : jobs) paths.push_back(job.name);
  const auto [names, first] = name_runs(paths, baseline);
  Comparison comparison{.baseline = first};
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    comparison.rows.push_back({jobs[i], names[i], device_count(jobs[i])});
    add_new(comparison.warnings, jobs[i].profile.warnings);
  }
  const Standing& base = comparison.rows[comparison.baseline];
  for (Standing& run : comparison.rows) {
    run.work = work_ratio(run, base);
    if (&run == &base) {
      run.speedup = run.efficiency = 1;
      continue;
    }
    const Diff& result = run.diff.emplace(
        diff(base.job, run.job, {.verdict = options, .names = {base.name, run.name}}));
    if (!result.judgement.arbitrary_cuts && !result.judgement.damaged) {
      run.speedup = share(result.judgement.a, result.judgement.b);
    }
    if (run.speedup) {
      run.efficiency = *run.speedup * run.work.value_or(1) * static_cast<double>(base.devices) /
                       static_cast<double>(run.devices);
    }
    add_differences(run, base, comparison);
    add_new(comparison.warnings, result.warnings);
  }
  std::ranges::stable_sort(comparison.comparability, std::greater(), &Difference::severity);
  return comparison;
}

}  // namespace laptime
