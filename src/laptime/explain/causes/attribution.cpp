#include "laptime/explain/causes/attribution.h"

#include <set>

#include "laptime/explain/features.h"

namespace laptime {
namespace {

using LineIndices = std::vector<std::size_t>;

bool has_no_operator(const Line& line) {
  return tier_of(line.key.category) == Tier::kCompute && line.operators.empty();
}

std::set<std::string> kernels_without_operators(const Job& job) {
  std::set<std::string> names;
  for (const Line& line : job.ledger.lines) {
    // A memset is too common to tell anything by.
    if (!has_no_operator(line) || line.key.operation == "memset") continue;
    for (const Part& kernel : line.kernels) names.insert(kernel.name);
  }
  return names;
}

/// Returns whether one run's lines have no operator, or run a kernel that has none in the other
/// run.
bool has_bare_kernels(const DiffSide& side, const std::set<std::string>& bare_in_other) {
  return std::ranges::any_of(side.lines, [&](const Line* line) {
    return has_no_operator(*line) || bare_in_other.contains(top_part_name(line->kernels));
  });
}

}  // namespace

Attribution::Attribution(const Job& job_a, const Job& job_b, const Judgement& judged,
                         std::span<const DiffLine> lines, SideNames side_names)
    : a(job_a), b(job_b), judgement(judged), names(std::move(side_names)), lines_(lines) {
  for (const DiffLine& line : lines) unclaimed_.push_back({line.delta()});
  group_compute();
}

/// Puts each line of compute either among the bare kernels or in one of the operations' groups.
void Attribution::group_compute() {
  const std::set<std::string> bare_in_a = kernels_without_operators(a);
  const std::set<std::string> bare_in_b = kernels_without_operators(b);
  LineIndices bare;
  std::map<Signature, LineIndices> by_shape;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const LineKey key = lines_[i].key();
    if (tier_of(key.category) != Tier::kCompute) continue;
    if (has_bare_kernels(lines_[i].a, bare_in_b) || has_bare_kernels(lines_[i].b, bare_in_a)) {
      bare.push_back(i);
      continue;
    }
    Signature shape{key.category, key.operation, key.shapes};
    // Casts are kept apart from other copies, since they have another cause.
    if (is_cast({{}, key})) shape.variant = "cast";
    by_shape[shape].push_back(i);
  }
  bare_kernels_ = make_line_group(lines_, std::move(bare));

  std::map<Signature, LineIndices> other_shapes;  // by operation
  for (const auto& [shape, members] : by_shape) {
    LineGroup group = make_line_group(lines_, members);
    if (group.two_sided() && group.same_shapes()) {
      operations_.push_back(std::move(group));
    } else {
      Signature operation = shape;
      operation.shapes.clear();
      std::ranges::copy(members, std::back_inserter(other_shapes[operation]));
    }
  }
  for (auto& [operation, members] : other_shapes) {
    operations_.push_back(make_line_group(lines_, std::move(members)));
  }
  sort_by_change(operations_);
}

LineGroups Attribution::operations(const std::function<bool(const LineGroup&)>& wanted) const {
  const auto has_unclaimed = [&](std::size_t line) { return unclaimed_[line].fraction > 0; };
  LineGroups found;
  for (const LineGroup& group : operations_) {
    if (std::ranges::any_of(group.members, has_unclaimed) && wanted(group)) found.push_back(&group);
  }
  return found;
}

std::vector<LineGroup> Attribution::bare_kernel_groups() const {
  std::map<Signature, LineIndices> by_kernel;  // a bare kernel's operation is its own name
  for (const std::size_t member : bare_kernels_.members) {
    if (unclaimed_[member].fraction != 1) continue;
    const LineKey key = lines_[member].key();
    by_kernel[{key.category, key.operation}].push_back(member);
  }
  std::vector<LineGroup> groups;
  std::map<Category, LineIndices> others;
  for (const auto& [key, members] : by_kernel) {
    LineGroup group = make_line_group(lines_, members);
    if (group.two_sided() && group.same_calls() && !key.operation.empty()) {
      groups.push_back(std::move(group));
    } else if (key.operation != "memset") {
      std::ranges::copy(members, std::back_inserter(others[key.category]));
    }
  }
  for (auto& [category, members] : others) {
    groups.push_back(make_line_group(lines_, std::move(members)));
  }
  sort_by_change(groups);
  return groups;
}

bool Attribution::is_kernel_swap(const LineGroup& group) const {
  // Without shapes, only a change of more than this factor is clearly not one of size.
  constexpr double kMinTimeFactor = 3;
  // If the other kernels moved by more than this, the whole workload probably changed.
  constexpr double kSteadyRestTolerance = 0.3;
  if (!group.two_sided() || !is_matrix(group.a.key.category)) return false;
  if (!is_near(group.a.calls, group.b.calls, kSimilarCountTolerance)) return false;
  if (top_part_name(group.a.kernels) == top_part_name(group.b.kernels)) return false;
  if (!same_sign(group.b.busy - group.a.busy, group.delta())) return false;
  if (is_near(group.a.busy, group.b.busy, 1 - 1 / kMinTimeFactor)) return false;
  const Nanos rest_in_a = bare_kernels_.a.busy - group.a.busy;
  const Nanos rest_in_b = bare_kernels_.b.busy - group.b.busy;
  return rest_in_a > 0ns && is_near(rest_in_a, rest_in_b, kSteadyRestTolerance);
}

LineGroup Attribution::select(const std::function<bool(const Line&)>& wanted) const {
  const auto is_wanted = [&](const Line* line) { return wanted(*line); };
  LineIndices members;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    if (unclaimed_[i].fraction > 0 && std::ranges::all_of(lines_[i].a.lines, is_wanted) &&
        std::ranges::all_of(lines_[i].b.lines, is_wanted)) {
      members.push_back(i);
    }
  }
  return make_line_group(lines_, std::move(members));
}

LineGroup Attribution::idle(std::initializer_list<IdleReason> reasons) const {
  return select([&](const Line& line) {
    return std::ranges::any_of(reasons,
                               [&](IdleReason reason) { return is_idle(line.key, reason); });
  });
}

LineGroup Attribution::launch_gaps() const {
  return idle({IdleReason::kLaunchBound, IdleReason::kHostSync, IdleReason::kQueue});
}

LineGroup Attribution::combine(const LineGroups& groups) const {
  LineIndices members;
  for (const LineGroup* group : groups) {
    std::ranges::copy(group->members, std::back_inserter(members));
  }
  return make_line_group(lines_, std::move(members));
}

Nanos Attribution::unclaimed(const LineGroup& group) const {
  Nanos change{};
  for (const std::size_t member : group.members) change += unclaimed_[member].change;
  return change;
}

bool Attribution::is_significant(Nanos change) const {
  // Two runs of one program differ by a percent or two, so a smaller cause is not told from noise.
  constexpr double kMinShareOfStep = 0.03;
  // A cause of at least this share of a change that the verdict is sure of is named, however small.
  constexpr double kMinShareOfSureChange = 0.5;
  const Nanos delta = judgement.delta();
  if (is_change(judgement.verdict) && same_sign(change, delta) &&
      abs(change) >= fraction_of(abs(delta), kMinShareOfSureChange)) {
    return true;
  }
  const Nanos scale = std::max(std::min(judgement.a, judgement.b), abs(delta));
  return change != 0ns && to_double(abs(change)) >= kMinShareOfStep * to_double(scale);
}

bool Attribution::is_noise(Nanos change) const {
  const std::optional<Interval>& interval = judgement.interval;
  if (!interval) return false;
  const Nanos margin = interval->end / 2 - interval->start / 2;  // the whole width may overflow
  return abs(change) <= margin;
}

std::string Attribution::advice(Tip tip) const {
  return laptime::advice(tip, slower_job(judgement.delta()));
}

Cause& Attribution::add_cause(CauseKind kind, std::string summary, const LineGroup& subject) {
  return causes.emplace_back(Cause{{.kind = kind,
                                    .summary = std::move(summary),
                                    .advice = usual_advice(kind, slower_job(judgement.delta())),
                                    .where = where_of_change(subject.faster(), subject.slower())}});
}

void Attribution::claim(Cause& cause, const LineGroup& group, double fraction) {
  fraction = std::clamp(fraction, 0.0, 1.0);
  for (const std::size_t member : group.members) {
    Unclaimed& left = unclaimed_[member];
    // The size is rounded without its sign, so that swapping A and B negates every claim exactly.
    Nanos size = abs(left.change);
    if (fraction != 1) size = std::min(size, to_nanos(fraction * to_double(size)));
    const Nanos claimed = left.change < 0ns ? -size : size;
    const double fraction_of_line = left.fraction * fraction;
    for (const Line* line : lines_[member].a.lines) {
      cause.more_kernels -= fraction_of_line * kernel_calls(*line);
    }
    for (const Line* line : lines_[member].b.lines) {
      cause.more_kernels += fraction_of_line * kernel_calls(*line);
    }
    left.fraction -= fraction_of_line;
    left.change -= claimed;
    cause.time += claimed;
    if (claimed != 0ns) cause.claims[member] += claimed;
  }
}

void Attribution::claim_if_same_sign(Cause& cause, const LineGroup& group) {
  if (same_sign(cause.time, unclaimed(group))) claim(cause, group);
}

}  // namespace laptime
