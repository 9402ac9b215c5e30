#include "laptime/explain/features/work.h"

#include <cmath>

#include "laptime/base/text.h"
#include "laptime/explain/features/lines.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

using WorkPerCall = std::optional<double> (*)(const Line&);

/// Returns the work of all the lines' calls, or 0 if that of any line is unknown.
double total_work(const Lines& lines, WorkPerCall work_per_call) {
  double work = 0;
  for (const Line* line : lines) {
    const std::optional<double> per_call = work_per_call(*line);
    if (!per_call) return 0;
    work += *per_call * line->calls;
  }
  return work;
}

std::optional<double> matrix_flops_per_call(const Line& line) {
  if (!is_matrix(line.key.category)) return std::nullopt;
  return line.cost.flops;
}

/// Returns the size of an operator's data. That is its first input, except in a lookup, where the
/// table comes first. Elementwise inputs come in any order, so there it is the largest.
std::optional<double> elements_per_call(const Line& line) {
  std::span<const Shape> shapes = line.key.shapes;
  if (shapes.empty()) return 0;
  if (shapes.size() > 1 && contains_any(line.key.operation, {"embedding", "index", "gather"})) {
    shapes = shapes.subspan(1, 1);
  } else if (line.key.category != Category::kElementwise) {
    shapes = shapes.first(1);
  }
  double largest = 0;
  for (const Shape& shape : shapes) {
    largest = std::max(largest, static_cast<double>(element_count(shape).value_or(0)));
  }
  return largest;
}

/// A kernel that only one run's calls have adds its blocks, however short it is.
bool has_grids(const Group& group, const Thresholds& thresholds) {
  return group.same_kernels && group.a.blocks > 0 && group.b.blocks > 0 &&
         is_near(main_kernel_calls(group.a) * group.b.calls,
                 main_kernel_calls(group.b) * group.a.calls, thresholds.min_pieces_change);
}

/// Returns the blocks in a call of B over those in a call of A.
double grid_ratio(const Group& group) {
  return (group.b.blocks / group.b.calls) / (group.a.blocks / group.a.calls);
}

/// Returns whether a call's grid and its time moved together.
bool follows_its_grid(const Group& group, const Thresholds& thresholds) {
  if (!has_grids(group, thresholds) || !group.is_long) return false;
  const Sides<double> each{to_double(group.a.busy) / group.a.calls,
                           to_double(group.b.busy) / group.b.calls};
  return !is_near(grid_ratio(group), 1, thresholds.same_grid_tolerance) &&
         (grid_ratio(group) - 1) * (each.b - each.a) > 0 &&
         factor_between(grid_ratio(group), each.b / each.a) < thresholds.max_grid_ahead_of_time;
}

void measure_own_work(Group& group, const Thresholds& thresholds) {
  for (const auto& [unit, per_call] : {std::pair(WorkUnit::kFlops, &matrix_flops_per_call),
                                       std::pair(WorkUnit::kElements, &elements_per_call)}) {
    group.unit = unit;
    group.work = {total_work(group.a_lines, per_call), total_work(group.b_lines, per_call)};
    if (group.work.a > 0 && group.work.b > 0) return;
  }
  group.unit = WorkUnit::kCalls;
  group.work = {group.a.calls, group.b.calls};
  if (!group.has_shapes && follows_its_grid(group, thresholds)) {
    group.unit = WorkUnit::kBlocks;
    group.work = {group.a.blocks, group.b.blocks};
  }
}

/// Takes the growth of the largest of `gridded` whose calls changed as the group's did.
void borrow_growth(Group& group, const Groups& gridded, const Thresholds& thresholds) {
  const Group* guide = nullptr;
  Nanos evidence{};
  for (const Group* other : gridded) {
    if (!is_near(other->b.calls * group.a.calls, other->a.calls * group.b.calls,
                 thresholds.similar_count_tolerance)) {
      continue;
    }
    if (guide == nullptr) guide = other;
    evidence += abs(other->delta());
  }
  if (guide == nullptr ||
      evidence < fraction_of(abs(group.delta()), thresholds.min_share_with_grids)) {
    return;
  }
  group.unit = WorkUnit::kLikeOthers;
  group.work.b *= grid_ratio(*guide);
}

bool is_split(const Group& group, const Thresholds& thresholds) {
  if (!group.two_sided() || !group.same_operation() ||
      is_near(group.a.calls, group.b.calls, thresholds.min_pieces_change)) {
    return false;
  }
  // Many small calls that were added leave the blocks nearly the same too.
  return is_near(
      group.work.a, group.work.b,
      group.has_shapes ? thresholds.near_work_tolerance : thresholds.same_grid_tolerance);
}

/// Returns whether B makes about `ratio` times as many calls as A.
bool has_call_ratio(const Group& group, double ratio, const Thresholds& thresholds) {
  return is_near(group.a.calls * ratio, group.b.calls, thresholds.similar_count_tolerance);
}

/// Returns B's calls over A's if most of the step is called that much more or less often, for far
/// less change in its time. A batch was then cut into pieces, whatever the grids say.
std::optional<double> common_split(const std::vector<Group>& groups, const Thresholds& thresholds) {
  Nanos all{};
  const Group* main = nullptr;
  for (const Group& group : groups) {
    all += std::max(group.a.busy, group.b.busy);
    if (!group.two_sided() || group.has_shapes || !is_matrix(group.category())) continue;
    if (main == nullptr || group.a.busy + group.b.busy > main->a.busy + main->b.busy) main = &group;
  }
  if (main == nullptr) return std::nullopt;
  const double ratio = main->b.calls / main->a.calls;
  Sides<Nanos> time;
  for (const Group& group : groups) {
    if (!has_call_ratio(group, ratio, thresholds)) continue;
    time = {time.a + group.a.busy, time.b + group.b.busy};
  }
  const double factor = factor_between(ratio, 1);
  if (factor < thresholds.min_split_factor || !is_most_of(std::max(time.a, time.b), all) ||
      factor_between(time.a, time.b) > std::sqrt(factor)) {
    return std::nullopt;
  }
  return ratio;
}

/// Without shapes, an operation's new use is told from more of its old one only by the time.
bool has_unlike_calls(const Group& group, const Thresholds& thresholds) {
  if (!group.two_sided() || group.has_shapes || group.is_split || is_matrix(group.category()) ||
      is_near(group.a.calls, group.b.calls, thresholds.min_pieces_change)) {
    return false;
  }
  const double old_call = to_double(group.faster().busy) / group.faster().calls;
  const double new_call = to_double(group.b.busy - group.a.busy) / (group.b.calls - group.a.calls);
  return new_call > thresholds.min_unlike_call_factor * old_call;
}

/// Returns whether something other than work visibly changed too. `predicted` is the share of the
/// group's change that its work predicts.
bool has_second_cause(const Group& group, double predicted, const Thresholds& thresholds) {
  if (group.type) return true;
  if (predicted < thresholds.max_predicted_for_layout && group.layouts_differ) return true;
  // More calls at one shape each take what they took, unless the added ones are of another sort.
  if (group.same_shapes()) {
    return (group.same_kernels || is_matrix(group.category())) &&
           !is_near(group.unit_time_ratio(), 1, thresholds.steady_tolerance);
  }
  if (predicted >= thresholds.min_share_for_work) return false;
  if (group.has_shapes) {
    return (group.dimension && group.dimension->alignment_differs()) ||
           (predicted > 0 && group.same_calls && group.slowdown() > thresholds.max_loss_with_work);
  }
  // Grids may show only one of the dimensions that grew, and attention grows as the square.
  const double growth = factor_between(group.work.a, group.work.b);
  return !group.same_kernels && group.slowdown() > thresholds.max_loss_with_work * growth;
}

/// Returns the part of a group's change that its work accounts for, at the better of the two
/// speeds.
double share_of_work(const Group& group, const Thresholds& thresholds) {
  const auto [a, b] = group.work;
  if (!group.two_sided() || group.is_split || group.has_unlike_calls || group.delta() == 0ns ||
      is_near(a, b, thresholds.same_work_tolerance)) {
    return 0;
  }
  const double time_per_unit = std::min(to_double(group.a.time) / a, to_double(group.b.time) / b);
  const double predicted = time_per_unit * (b - a) / to_double(group.delta());
  const bool is_shared = has_second_cause(group, predicted, thresholds);
  // A slight change in work is either the whole cause or, as with padding, none of it.
  if (is_near(a, b, thresholds.near_work_tolerance) && group.same_calls) {
    return predicted >= thresholds.min_share_for_work && !is_shared ? 1 : 0;
  }
  // Time need not follow work in proportion, so a part is left only where something else is seen.
  if (is_shared || (predicted < 0 && !group.has_shapes)) return std::clamp(predicted, 0.0, 1.0);
  return 1;
}

}  // namespace

void measure_work(std::vector<Group>& groups, const Thresholds& thresholds) {
  // A program has few operators, so more than these are the kernels of a damaged trace.
  constexpr std::size_t kMaxGuides = 256;
  Groups gridded;
  for (Group& group : groups) {
    measure_own_work(group, thresholds);
    if (group.unit == WorkUnit::kBlocks && group.purpose == Purpose::kModel &&
        gridded.size() < kMaxGuides) {
      gridded.push_back(&group);
    }
  }
  const std::optional<double> split = common_split(groups, thresholds);
  for (Group& group : groups) {
    if (group.unit == WorkUnit::kCalls && !group.has_shapes && group.two_sided() &&
        group.purpose == Purpose::kModel) {
      borrow_growth(group, gridded, thresholds);
    }
    const bool has_same_grids =
        group.unit == WorkUnit::kCalls && has_grids(group, thresholds) &&
        is_near(group.a.blocks, group.b.blocks, thresholds.same_grid_tolerance);
    group.same_work = group.same_calls && (group.same_shapes() || has_same_grids);
    group.is_split = is_split(group, thresholds) ||
                     (split && group.two_sided() && has_call_ratio(group, *split, thresholds));
    group.has_unlike_calls = has_unlike_calls(group, thresholds);
    group.share_of_work = share_of_work(group, thresholds);
  }
}

}  // namespace laptime
