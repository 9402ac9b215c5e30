// The same work takes another time. If nearly all the same kernels moved together, the device is
// slower. Otherwise those that moved are to blame. Where nothing shows a kernel's work, a slower
// one may just have more, so it is blamed only if the kernels around it take as long as they did.

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/explain/detectors/detectors.h"

namespace laptime::detectors {
namespace {

/// A kernel's share of the step also changes when other work overlaps it, so its own durations must
/// have moved, and in the same direction.
bool has_moved(const DiffFeatures& diff, const Group& group, Nanos direction) {
  const Thresholds& thresholds = diff.thresholds;
  if (!group.two_sided() || !same_sign(group.delta(), direction) || group.share_of_work == 1) {
    return false;
  }
  if (group.has_free_shapes) {
    const bool is_sure = is_change(diff.judgement.verdict);
    if (group.slowdown() <
        (is_sure ? 1 + thresholds.steady_tolerance : thresholds.min_free_shape_factor)) {
      return false;
    }
  }
  const Nanos in_lost_slices =
      with_sign(group.b, Sign::kPreempted).time - with_sign(group.a, Sign::kPreempted).time;
  if (group.same_kernels && is_most_of(in_lost_slices, group.delta())) return false;
  const bool has_like_calls =
      is_near(group.a.calls, group.b.calls,
              group.is_bare ? thresholds.similar_count_tolerance : thresholds.same_calls_tolerance);
  const bool has_like_work =
      group.same_shapes() || (has_like_calls && (!group.has_shapes || group.share_of_work > 0));
  return has_like_work && (group.unit_time_ratio() > 1) == (direction > 0ns) &&
         !is_near(group.unit_time_ratio(), 1, thresholds.same_speed_tolerance);
}

/// Returns whether the steady kernels clearly outnumber those of other categories than `changed`
/// that moved.
bool others_are_steady(const DiffFeatures& diff, const Group& changed) {
  double steady = 0;
  double moved = 0;
  for (const Group& group : diff.groups) {
    if (&group == &changed || !group.is_long || !group.two_sided()) continue;
    if (group.same_work || (group.same_calls && is_near(group.a.busy, group.b.busy,
                                                        diff.thresholds.steady_tolerance))) {
      ++steady;
    } else if (group.category() != changed.category()) {
      ++moved;
    }
  }
  return steady > 0 && steady >= diff.thresholds.min_steady_per_moved * moved;
}

/// Returns the groups that moved, and how sure it is that their work did not.
std::pair<Groups, Confidence> moved_kernels(const DiffFeatures& diff, Nanos direction) {
  Groups groups = diff.where([&](const Group& group) { return has_moved(diff, group, direction); });
  const auto has_unknown_work = [](const Group* group) {
    return !group->same_work && !group->has_shapes;
  };
  const auto unknown = std::ranges::find_if(groups, has_unknown_work);
  Confidence strength = Confidence::kMedium;
  if (unknown != groups.end() && !others_are_steady(diff, **unknown)) {
    // People who compare two devices mean to give both the same work.
    if (!diff.same_devices) return {groups, Confidence::kLow};
    std::erase_if(groups, has_unknown_work);
  }
  if (!groups.empty() && groups.front()->same_shapes() && !groups.front()->same_kernels) {
    strength = Confidence::kHigh;
  }
  return {groups, strength};
}

/// Kernels of several families seldom slow down at once, but all follow the size of their inputs.
/// Grids need not show it: a GEMM may fill the device, and a softmax take one block for each row.
std::optional<Hypothesis> unrecorded_sizes(const DiffFeatures& diff, Groups moved) {
  std::erase_if(moved, [&](const Group* group) {
    return group->has_shapes || group->is_bare || group->type ||
           group->slowdown() < diff.thresholds.max_loss_with_work ||
           !diff.is_significant(group->delta(), diff.thresholds.min_cause_share);
  });
  const auto is_product = [](const Group* group) { return is_matrix(group->category()); };
  if (!diff.same_devices || std::ranges::all_of(moved, is_product) ||
      std::ranges::none_of(moved, is_product)) {
    return std::nullopt;
  }
  return Hypothesis{.pattern = Pattern::kUnrecordedSizes,
                    .strength = Confidence::kLow,
                    .claims = diff.claim(moved)};
}

void add_moved_kernels(const DiffFeatures& diff, Nanos direction, Hypotheses& found) {
  const auto [groups, strength] = moved_kernels(diff, direction);
  if (groups.empty()) return;
  if (const std::optional<Hypothesis> sizes = unrecorded_sizes(diff, groups)) {
    found.push_back(*sizes);
  }
  const auto lost_tf32 = [](const Group* group) {
    return runs_in_tf32(group->faster()) && !runs_in_tf32(group->slower());
  };
  const auto is_much_slower = [&](const Group* group) {
    return group->slowdown() >= diff.thresholds.much_slower_factor &&
           diff.is_significant(group->delta(), diff.thresholds.min_sure_cause_share);
  };
  Groups without_tf32;
  Groups much_slower;
  std::ranges::copy_if(groups, std::back_inserter(without_tf32), lost_tf32);
  std::ranges::copy_if(groups, std::back_inserter(much_slower), is_much_slower);
  found.push_back({.pattern = Pattern::kLostTf32, .claims = diff.claim(without_tf32)});
  found.push_back(
      {.pattern = Pattern::kSlowerKernel, .strength = strength, .claims = diff.claim(groups)});
  if (much_slower.empty()) return;
  // One kernel that is many times slower must not be lost among others that are a little slower.
  const bool is_known = much_slower.front()->same_shapes() && !much_slower.front()->same_kernels;
  found.push_back({.pattern = Pattern::kMuchSlowerKernel,
                   .strength = is_known ? Confidence::kHigh : strength,
                   .claims = diff.claim(much_slower)});
  const Nanos rest = change_of(groups) - change_of(much_slower);
  if (abs(rest) <=
      fraction_of(abs(change_of(much_slower)), diff.thresholds.max_side_effect_share)) {
    found.back().claims = diff.claim(groups);
  }
}

}  // namespace

Hypotheses device_speed(const DiffFeatures& diff) {
  const Thresholds& thresholds = diff.thresholds;
  const Groups unchanged = diff.where(&Group::runs_the_same_kernels);
  const std::optional<double> common = common_slowdown(diff);
  Nanos delta = change_of(unchanged);
  if (common) delta = *common > 1 ? 1ns : -1ns;
  const std::optional<double> clock = clock_factor(diff.conditions, delta, thresholds);
  if (!common && !clock) return {};

  Hypothesis slower{.pattern = diff.same_devices ? Pattern::kDeviceSpeed : Pattern::kOtherDevice};
  const double factor = std::max(clock.value_or(1), factor_between(common.value_or(1), 1));
  for (const Group* group : unchanged) {
    // A kernel that slowed by far more than the others has a cause of its own for the rest.
    const bool is_outlier = group->slowdown() > factor * (1 + thresholds.max_side_effect_share);
    const double own = to_double(group->faster().time) * (factor - 1) /
                       std::max(to_double(abs(group->delta())), 1.0);
    append(slower.claims, diff.claim(*group, is_outlier ? own : 1));
  }
  slower.seen.factor = factor;
  if (diff.same_devices && !has_slower_clock(diff.conditions, delta, thresholds)) {
    // A device near its power cap changes its clock from one moment to the next.
    slower.strength = is_change(diff.judgement.verdict) ? Confidence::kMedium : Confidence::kLow;
    slower.at_least = diff.noise();
  }
  return {slower};
}

Hypotheses slower_kernels(const DiffFeatures& diff) {
  // Losses and gains are separate causes, so that neither hides the other.
  Hypotheses found;
  add_moved_kernels(diff, 1ns, found);
  add_moved_kernels(diff, -1ns, found);
  return found;
}

}  // namespace laptime::detectors
