// The cause `workload`: the work itself grew or shrank. The rule `workload` takes the operations
// that both runs have. The rule `added_work` comes late, and takes those that only one run has, or
// has more calls of, if no other rule explained them.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

// Amounts of work are exact but for the rounding of means, so they are the same within this.
constexpr double kSameWorkTolerance = 0.001;
// If the change in work predicts this share of the change in time, it is the main cause.
constexpr double kMinShareForMainCause = 0.5;
constexpr const char* kFlopsUnit = "TFLOP";

/// Returns whether something other than work visibly changed too. `predicted` is the share of the
/// group's change that its work predicts.
bool has_second_cause(const LineGroup& group, double predicted) {
  // Layouts often change along with shapes, so they count only if the work predicts less than this.
  constexpr double kMaxPredictedForLayout = 0.8;
  if (types_differ(group)) return true;
  if (predicted < kMaxPredictedForLayout && layouts_differ(group)) return true;
  if (predicted >= kMinShareForMainCause) return false;
  const std::optional<DimensionChange> dimension = main_dimension_change({&group});
  return dimension && dimension->alignment_differs();
}

/// Returns the part of a group's change that its work accounts for, at the better of the two
/// speeds.
double share_of_work(const LineGroup& group) {
  const auto [a, b] = amounts_of_work(group);
  if (is_near(a, b, kSameWorkTolerance) || group.delta() == 0ns) return 0;
  const double time_per_unit = std::min(to_double(group.a.time) / a, to_double(group.b.time) / b);
  const double predicted = time_per_unit * (b - a) / to_double(group.delta());
  const bool is_shared = has_second_cause(group, predicted);
  // A slight change in work is either the whole cause or, as with padding, none of it.
  if (is_near(a, b, kNearlySameWorkTolerance) && group.same_calls()) {
    if (predicted >= kMinShareForMainCause && !is_shared) return 1;
    return 0;
  }
  // Time need not follow work in proportion, so a part is left only where something else is seen.
  if (is_shared) return predicted;
  return 1;
}

/// Returns the change in the groups' work, in the first unit that is known for both runs.
WorkChange work_of_groups(const LineGroups& groups, const LineGroup& all) {
  const auto gigabytes = [](const Line& line) {
    return line.cost.bytes.value_or(0) * line.calls / 1e9;
  };
  WorkChange work{"GB", gigabytes(all.a), gigabytes(all.b)};
  if (work.a != 0 && work.b != 0) return work;
  work = {"million elements"};
  for (const LineGroup* group : groups) {
    if (!group->two_sided() || group->a_lines[0]->key.shapes.empty()) continue;
    const auto [a, b] = amounts_of_work(*group);
    work.a += a / 1e6;
    work.b += b / 1e6;
  }
  if (work.a != 0 && work.b != 0) return work;
  return {"call", all.a.calls, all.b.calls};
}

WorkChange with_time_per_unit(WorkChange work, Nanos time_a, Nanos time_b) {
  if (work.a > 0) work.a_per_unit = to_nanos(to_double(time_a) / work.a);
  if (work.b > 0) work.b_per_unit = to_nanos(to_double(time_b) / work.b);
  return work;
}

/// Measures the whole step if its FLOPs are known and changed, or else just these groups.
WorkChange measure_work(const Attribution& diff, const LineGroups& groups) {
  const WorkChange flops{kFlopsUnit, matrix_flops(diff.a) / 1e12, matrix_flops(diff.b) / 1e12};
  if (flops.a != 0 && flops.b != 0 && !is_near(flops.a, flops.b, kSameWorkTolerance)) {
    return with_time_per_unit(flops, diff.a.ledger.step, diff.b.ledger.step);
  }
  const LineGroup all = diff.combine(groups);
  return with_time_per_unit(work_of_groups(groups, all), all.a.time, all.b.time);
}

std::string how_work_changed(const LineGroups& groups, const LineGroup& all) {
  if (!all.same_calls()) return count_change_text(all.a.calls, all.b.calls) + " calls per step";
  if (const std::optional<DimensionChange> dimension = main_dimension_change(groups)) {
    return fmt::format("a dimension went from {} to {}", dimension->a, dimension->b);
  }
  return "the same calls have other settings";
}

std::string workload_summary(const Attribution& diff, const LineGroups& groups,
                             const WorkChange& work) {
  const LineGroup all = diff.combine(groups);
  const std::string how = how_work_changed(groups, all);
  // Only FLOPs measure a whole step's work.
  if (work.unit != kFlopsUnit) {
    return fmt::format("{} does {} work in {}: {}", diff.names.b, work.b > work.a ? "more" : "less",
                       operations_text(all.b_lines), how);
  }
  std::string summary = fmt::format("{} does {}x the work of {}", diff.names.b,
                                    format_number(work.b / work.a), diff.names.a);
  const double device_ratio =
      static_cast<double>(device_count(diff.b)) / static_cast<double>(device_count(diff.a));
  if (device_ratio != 1) {
    summary += fmt::format(" on each device, and {}x in all",
                           format_number(device_ratio * work.b / work.a));
  }
  return summary + ": " + how;
}

/// Without operators, more calls of the same kernels are the only sign of more work.
bool repeats_its_kernels(const LineGroup& group) {
  // If the mean kernel's time moved by more than this, they are not just the same ones again.
  constexpr double kSameMeanTimeTolerance = 0.25;
  const double calls_a = kernel_calls(group.a);
  const double calls_b = kernel_calls(group.b);
  return group.two_sided() && !is_near(calls_a, calls_b, kSimilarCountTolerance) &&
         top_part_name(group.a.kernels) == top_part_name(group.b.kernels) &&
         is_near(to_double(group.a.time) / calls_a, to_double(group.b.time) / calls_b,
                 kSameMeanTimeTolerance);
}

}  // namespace

void workload(Attribution& diff) {
  LineGroups groups = diff.operations([](const LineGroup& group) {
    // Casts and transposes that come or go are side effects of a change in precision or layout.
    if (!group.same_calls() && only_moves_data(group)) return false;
    return group.two_sided() && group.same_operation() && !is_split_differently(group) &&
           share_of_work(group) > 0;
  });
  const LineGroup& bare = diff.bare_kernels();
  if (diff.unclaimed(bare) != 0ns && repeats_its_kernels(bare)) groups.push_back(&bare);
  if (groups.empty()) return;

  const WorkChange work = measure_work(diff, groups);
  Cause& cause = diff.add_cause(CauseKind::kWorkload, workload_summary(diff, groups, work),
                                diff.combine(groups));
  cause.work = work;
  cause.evidence.push_back(
      {"time per " + work.unit, time_change_text(work.a_per_unit, work.b_per_unit) + ", at " +
                                    count_change_text(work.a, work.b) + " per step"});
  cause.insert_after_first_evidence(evidence_of(groups));
  cause.advice =
      "If this is meant, compare time per unit of work; if not, check batch size, length and "
      "depth.";
  for (const LineGroup* group : groups) {
    if (group == &bare) {
      diff.claim(cause, bare);
    } else {
      diff.claim(cause, *group, share_of_work(*group));
    }
  }
}

void added_work(Attribution& diff) {
  const LineGroups groups = diff.operations([](const LineGroup& group) {
    return !group.two_sided() || (group.same_shapes() && !group.same_calls());
  });
  const LineGroup all = diff.combine(groups);
  const Nanos delta = diff.unclaimed(all);
  if (delta == 0ns) return;
  // Beside a larger change in work, these operators are taken as a part of that one.
  const auto earlier = std::ranges::find(diff.causes, CauseKind::kWorkload, &Cause::kind);
  if (earlier != diff.causes.end() && abs(earlier->time) >= abs(delta)) {
    diff.claim(*earlier, all);
    return;
  }
  std::string operations = operations_text(all.a_lines);
  if (delta > 0ns) operations = operations_text(all.b_lines);
  const std::string summary =
      fmt::format("{} runs work that {} does not: {}", diff.slower_name(delta),
                  diff.faster_name(delta), operations);
  Cause& cause = diff.add_cause(CauseKind::kWorkload, summary, all);
  cause.evidence = evidence_of(groups);
  cause.work = measure_work(diff, groups);
  cause.advice = "Check that this work is needed in every step.";
  diff.claim(cause, all);
}

}  // namespace laptime::rules
