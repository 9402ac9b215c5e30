#include "laptime/explain/wording/work_text.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/wording/evidence.h"
#include "laptime/explain/wording/phrases.h"

namespace laptime {
namespace {

constexpr const char* kFlopsUnit = "TFLOP";

/// Returns the change in the groups' work, in the first unit that is known for both runs.
WorkChange work_of_groups(const Groups& groups, const LineGroup& all) {
  const auto gigabytes = [](const Line& line) {
    return line.cost.bytes.value_or(0) * line.calls / 1e9;
  };
  WorkChange work{"GB", gigabytes(all.a), gigabytes(all.b)};
  if (work.a != 0 && work.b != 0) return work;
  work = {"million elements"};
  for (const Group* group : groups) {
    if (group->unit != WorkUnit::kElements) continue;
    work.a += group->work.a / 1e6;
    work.b += group->work.b / 1e6;
  }
  if (work.a != 0 && work.b != 0) return work;
  return {"call", all.a.calls, all.b.calls};
}

WorkChange with_time_per_unit(WorkChange work, Nanos time_a, Nanos time_b) {
  if (work.a > 0) work.a_per_unit = to_nanos(to_double(time_a) / work.a);
  if (work.b > 0) work.b_per_unit = to_nanos(to_double(time_b) / work.b);
  return work;
}

/// Returns the largest group whose grids tell that each call does other work; null if none does.
const Group* with_other_grids(const Groups& groups) {
  const auto found = std::ranges::find_if(groups, [](const Group* group) {
    return group->unit == WorkUnit::kBlocks && group->same_calls;
  });
  return found == groups.end() || !groups.front()->same_calls ? nullptr : *found;
}

std::string how_work_changed(const Groups& groups) {
  const Sides<double> calls = calls_of(groups);
  if (groups.front()->same_calls) {
    if (const auto dimension = main_dimension_change(line_groups(groups))) {
      return fmt::format("a dimension went from {} to {}", dimension->a, dimension->b);
    }
    if (const Group* gridded = with_other_grids(groups)) {
      return fmt::format("the same kernels have grids {}x as large",
                         format_number(gridded->work.b / gridded->work.a));
    }
  }
  if (format_number(calls.a) == format_number(calls.b)) return "the same calls have other settings";
  return count_change_text(calls.a, calls.b) + " calls per step";
}

}  // namespace

WorkChange measure_work_change(const DiffFeatures& diff, const Groups& groups) {
  const WorkChange flops{kFlopsUnit, needed_flops(diff.a) / 1e12, needed_flops(diff.b) / 1e12};
  if (flops.a != 0 && flops.b != 0) {
    const double predicted = to_double(diff.compute.a) * (flops.b / flops.a - 1);
    if (predicted / to_double(change_of(groups)) >= diff.thresholds.min_main_share) {
      return with_time_per_unit(flops, diff.a.ledger.step, diff.b.ledger.step);
    }
  }
  const LineGroup all = diff.combine(groups);
  return with_time_per_unit(work_of_groups(groups, all), all.a.time, all.b.time);
}

std::string workload_summary(const DiffFeatures& diff, const Groups& groups, const WorkChange& work,
                             const SideNames& names) {
  const std::string how = how_work_changed(groups);
  // Only FLOPs measure a whole step's work.
  if (work.unit != kFlopsUnit) {
    const Sides<double>& main = groups.front()->work;
    const bool is_more = main.b > main.a;
    return fmt::format("{} does {} work in {}: {}", names.b, is_more ? "more" : "less",
                       grown_operations_text(diff.combine(groups), is_more), how);
  }
  std::string summary =
      fmt::format("{} does {}x the work of {}", names.b, format_number(work.b / work.a), names.a);
  const double device_ratio =
      static_cast<double>(device_count(diff.b)) / static_cast<double>(device_count(diff.a));
  if (device_ratio != 1) {
    summary += fmt::format(" on each device, and {}x in all",
                           format_number(device_ratio * work.b / work.a));
  }
  return summary + ": " + how;
}

Evidence workload_evidence(const Groups& groups, const WorkChange& work) {
  if (const Group* gridded = with_other_grids(groups)) {
    return {
        "blocks of " + work_name(*gridded),
        count_change_text(gridded->work.a / gridded->a.calls, gridded->work.b / gridded->b.calls) +
            " per call"};
  }
  return {"time per " + work.unit, time_change_text(work.a_per_unit, work.b_per_unit) + ", at " +
                                       count_change_text(work.a, work.b) + " per step"};
}

}  // namespace laptime
