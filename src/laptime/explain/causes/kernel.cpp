// The cause `kernel`: the same operation, shapes and types, in a different or slower kernel. Where
// a trace has no shapes, a slower kernel may just have more work. Then it is blamed only if the
// kernels around it take as long as they did.
#include <fmt/format.h>

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/base/text.h"
#include "laptime/explain/causes/rules.h"
#include "laptime/model/profile/labels.h"

namespace laptime::rules {
namespace {

bool changed_speed(const LineGroup& group) {
  // One kernel's time wanders by a few percent with clocks and caches.
  constexpr double kSameSpeedTolerance = 0.05;
  // A kernel's share of the step also changes when other work overlaps it, so its own durations
  // must have moved, and in the same direction.
  return group.two_sided() && group.same_calls() &&
         same_sign(group.b.busy - group.a.busy, group.delta()) &&
         !is_near(group.a.busy, group.b.busy, kSameSpeedTolerance);
}

/// Returns whether the group's kernels are long enough for their time to depend on their work.
bool time_follows_work(const LineGroup& group) {
  // A shorter kernel is all start-up, and would take as long at any size.
  constexpr Nanos kMinMeanDuration = 5us;
  return to_double(group.slower().busy) >= to_double(kMinMeanDuration) * group.slower().calls;
}

bool is_steady(const LineGroup& group) {
  // This leaves room for the few percent by which a kernel's time wanders in each run.
  constexpr double kSteadyTolerance = 0.1;
  return group.same_calls() && is_near(group.a.busy, group.b.busy, kSteadyTolerance);
}

/// Returns whether the kernels other than `changed`, which is one of `shapeless`, take as long as
/// they did. Without shapes, that is the sign that the work is the same.
bool others_are_steady(const Attribution& diff, const std::vector<LineGroup>& shapeless,
                       const LineGroup& changed) {
  // More work would move most kernels, so the steady ones must clearly outnumber those that moved.
  constexpr std::size_t kMinSteadyPerMoved = 2;
  const LineGroups steady_with_shapes = diff.operations([](const LineGroup& group) {
    return group.same_shapes() && time_follows_work(group) && is_steady(group);
  });
  std::size_t steady = steady_with_shapes.size();
  std::size_t moved = 0;
  for (const LineGroup& group : shapeless) {
    if (&group == &changed || !time_follows_work(group)) continue;
    if (is_steady(group)) {
      ++steady;
    } else if (group.slower().key.category != changed.slower().key.category) {
      ++moved;
    }
  }
  return steady > 0 && steady >= kMinSteadyPerMoved * moved;
}

/// Returns the bare kernels, and the operators without shapes, which tell no more of their work
/// than a kernel's name does. The largest change comes first.
std::vector<LineGroup> shapeless_groups(const Attribution& diff) {
  std::vector<LineGroup> groups = diff.bare_kernel_groups();
  const LineGroups operators = diff.operations([](const LineGroup& group) {
    return group.two_sided() && group.a.key.shapes.empty() && group.b.key.shapes.empty();
  });
  for (const LineGroup* group : operators) groups.push_back(*group);
  sort_by_change(groups);
  return groups;
}

bool runs_same_kernel(const LineGroup& group) {
  return top_part_name(group.a.kernels) == top_part_name(group.b.kernels);
}

std::string slow_kernel_advice(const Attribution& diff, const LineGroup& worst) {
  if (runs_in_tf32(worst.faster()) && !runs_in_tf32(worst.slower())) {
    return diff.advice(Tip::kAllowTf32);
  }
  // XLA gives its Triton GEMMs the same name however it tuned them.
  const bool is_xla_gemm = top_part_name(worst.a.kernels).starts_with("gemm_fusion");
  if (!runs_same_kernel(worst) || !diff.same_devices() || is_xla_gemm) {
    return kernel_advice(worst.slower(), diff.slower_job(worst.delta()));
  }
  if (worst.same_shapes()) {
    return "The kernel is the same, so check clocks, power caps, throttling and other work on the "
           "device.";
  }
  return "The kernel is the same, and the trace has no shapes: check the size of its inputs, then "
         "clocks and other work on the device.";
}

/// Names the group's work as exactly as is known: with its shapes, by its kernel, or by category.
std::string work_name(const LineGroup& group) {
  constexpr std::size_t kMaxKernelNameWidth = 40;
  const LineKey& key = group.a.key;
  if (group.same_shapes()) return key.operation + " " + shapes_label(key);
  if (runs_same_kernel(group)) return shorten(printable(key.operation), kMaxKernelNameWidth);
  return std::string(name_of(key.category));
}

void add_kernel_cause(Attribution& diff, const LineGroups& groups) {
  const LineGroup& worst = *groups[0];
  std::string summary = fmt::format("{}'s kernels are {} for {}", diff.names.b,
                                    worst.delta() > 0ns ? "slower" : "faster", work_name(worst));
  if (groups.size() > 1) summary += fmt::format(" and {} more", groups.size() - 1);
  Cause& cause = diff.add_cause(CauseKind::kKernel, summary, diff.combine(groups));
  cause.evidence = evidence_of(groups);
  cause.insert_after_first_evidence(kernels_evidence(worst, diff.names));
  cause.advice = slow_kernel_advice(diff, worst);
  diff.claim(cause, diff.combine(groups));
}

/// Adds one cause for the kernels whose time moved with the sign of `direction`.
void claim_moved_kernels(Attribution& diff, const std::vector<LineGroup>& shapeless,
                         Nanos direction) {
  const auto moved = [&](const LineGroup& group) {
    if (!same_sign(group.delta(), direction)) return false;
    return changed_speed(group) || (!group.same_shapes() && diff.is_kernel_swap(group));
  };
  LineGroups groups =
      diff.operations([&](const LineGroup& group) { return group.same_shapes() && moved(group); });
  const auto worst = std::ranges::find_if(shapeless, moved);
  if (worst != shapeless.end() && diff.is_significant(worst->delta()) &&
      (others_are_steady(diff, shapeless, *worst) || diff.is_kernel_swap(*worst))) {
    for (const LineGroup& group : shapeless) {
      if (moved(group)) groups.push_back(&group);
    }
    std::ranges::stable_sort(groups, std::greater(),
                             [](const LineGroup* group) { return abs(group->delta()); });
  }
  if (!groups.empty()) add_kernel_cause(diff, groups);
}

}  // namespace

void kernel(Attribution& diff) {
  const std::vector<LineGroup> shapeless = shapeless_groups(diff);
  // Losses and gains are separate causes, so that neither hides the other.
  claim_moved_kernels(diff, shapeless, 1ns);
  claim_moved_kernels(diff, shapeless, -1ns);
}

}  // namespace laptime::rules
