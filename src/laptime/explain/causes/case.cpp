#include "laptime/explain/causes/case.h"

#include <set>

namespace laptime {
namespace {

bool has_no_operator(const Line& line) {
  return tier_of(line.key.category) == Tier::kCompute && line.operators.empty();
}

/// A memset is too common to tell anything by.
std::set<std::string> kernels_without_operators(const Job& job) {
  std::set<std::string> names;
  for (const Line& line : job.ledger.lines) {
    if (!has_no_operator(line) || line.key.operation == "memset") continue;
    for (const Part& kernel : line.kernels) names.insert(kernel.name);
  }
  return names;
}

Line merge_side(const std::vector<const Line*>& lines) {
  Line line = merged(lines);
  line.key = common_key(lines);
  return line;
}

}  // namespace

bool is_near(double x, double y, double tolerance) {
  return std::abs(x - y) <= tolerance * std::max(std::abs(x), std::abs(y));
}

bool Group::same_calls() const {
  return is_near(a.calls, b.calls, 0.01);
}

bool Group::all(const std::function<bool(const Line&)>& holds) const {
  const auto test = [&](const Line* line) { return holds(*line); };
  return std::ranges::all_of(a_lines, test) && std::ranges::all_of(b_lines, test);
}

Case::Case(const Job& job_a, const Job& job_b, const Judgement& judged,
           std::span<const DiffLine> lines, SideNames side_names)
    : a(job_a),
      b(job_b),
      judgement(judged),
      names(std::move(side_names)),
      lines_(lines),
      open_fraction_(lines.size(), 1) {
  for (const DiffLine& line : lines) open_.push_back(line.delta());
  group_operations();
}

void Case::group_operations() {
  const std::set<std::string> bare_in_a = kernels_without_operators(a);
  const std::set<std::string> bare_in_b = kernels_without_operators(b);
  const auto is_unnamed = [](const DiffSide& side, const std::set<std::string>& bare_in_other) {
    return std::ranges::any_of(side.lines, [&](const Line* line) {
      return has_no_operator(*line) || bare_in_other.contains(heaviest(line->kernels));
    });
  };
  std::vector<std::size_t> unnamed;
  std::map<Signature, std::vector<std::size_t>> by_shape;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const LineKey key = lines_[i].key();
    if (tier_of(key.category) != Tier::kCompute) continue;
    const bool bare = is_unnamed(lines_[i].a, bare_in_b) || is_unnamed(lines_[i].b, bare_in_a);
    // Casts are kept apart from other copies, since they have another cause.
    const bool cast = is_cast({{}, key});
    (bare ? unnamed : by_shape[{key.category, key.operation, key.shapes, "", cast ? "cast" : ""}])
        .push_back(i);
  }
  unnamed_ = group(std::move(unnamed));
  std::map<Signature, std::vector<std::size_t>> by_operation;
  for (const auto& [key, members] : by_shape) {
    if (Group both = group(members); both.two_sided() && both.same_shapes()) {
      operations_.push_back(std::move(both));
    } else {
      std::ranges::copy(
          members,
          std::back_inserter(by_operation[{key.category, key.operation, {}, "", key.variant}]));
    }
  }
  for (auto& [key, members] : by_operation) operations_.push_back(group(std::move(members)));
  std::ranges::stable_sort(operations_, std::greater(),
                           [](const Group& g) { return abs(g.delta()); });
}

Group Case::group(std::vector<std::size_t> members) const {
  Group result{std::move(members)};
  for (const std::size_t member : result.members) {
    std::ranges::copy(lines_[member].a.lines, std::back_inserter(result.a_lines));
    std::ranges::copy(lines_[member].b.lines, std::back_inserter(result.b_lines));
  }
  result.a = merge_side(result.a_lines);
  result.b = merge_side(result.b_lines);
  return result;
}

Groups Case::operations(const std::function<bool(const Group&)>& wanted) const {
  Groups found;
  for (const Group& operation : operations_) {
    const bool is_open =
        std::ranges::any_of(operation.members, [&](auto i) { return open_fraction_[i] > 0; });
    if (is_open && wanted(operation)) found.push_back(&operation);
  }
  return found;
}

std::vector<Group> Case::unnamed_kernels() const {
  std::map<Signature, std::vector<std::size_t>> by_kernel;
  for (const std::size_t member : unnamed_.members) {
    const LineKey key = lines_[member].key();
    if (open_fraction_[member] == 1) by_kernel[{key.category, key.operation}].push_back(member);
  }
  std::vector<Group> groups;
  std::map<Category, std::vector<std::size_t>> rest;
  for (const auto& [key, members] : by_kernel) {
    if (Group both = group(members);
        both.two_sided() && both.same_calls() && !key.operation.empty()) {
      groups.push_back(std::move(both));
    } else if (key.operation != "memset") {
      std::ranges::copy(members, std::back_inserter(rest[key.category]));
    }
  }
  for (auto& [category, members] : rest) groups.push_back(group(std::move(members)));
  std::ranges::stable_sort(groups, std::greater(), [](const Group& g) { return abs(g.delta()); });
  return groups;
}

bool Case::stands_out(const Group& products) const {
  constexpr double kLeastFactor = 3;
  constexpr double kMostForCalls = 0.1;
  constexpr double kMostForRest = 0.3;
  const Line& in_a = products.a;
  const Line& in_b = products.b;
  return products.two_sided() && is_matrix(in_a.key.category) &&
         is_near(in_a.calls, in_b.calls, kMostForCalls) &&
         heaviest(in_a.kernels) != heaviest(in_b.kernels) &&
         same_sign(in_b.busy - in_a.busy, products.delta()) &&
         !is_near(to_double(in_a.busy), to_double(in_b.busy), 1 - 1 / kLeastFactor) &&
         unnamed_.a.busy > in_a.busy &&
         is_near(to_double(unnamed_.a.busy - in_a.busy), to_double(unnamed_.b.busy - in_b.busy),
                 kMostForRest);
}

Group Case::select(const std::function<bool(const Line&)>& wanted) const {
  std::vector<std::size_t> members;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const Group line{{}, lines_[i].a.lines, lines_[i].b.lines};
    if (open_fraction_[i] > 0 && line.all(wanted)) members.push_back(i);
  }
  return group(std::move(members));
}

Group Case::idle(std::initializer_list<IdleReason> reasons) const {
  return select([&](const Line& line) {
    return std::ranges::any_of(reasons,
                               [&](IdleReason reason) { return is_idle(line.key, reason); });
  });
}

Group Case::launch_gaps() const {
  return idle({IdleReason::kLaunchBound, IdleReason::kHostSync, IdleReason::kQueue});
}

Group Case::combine(const Groups& groups) const {
  std::vector<std::size_t> members;
  for (const Group* part : groups) std::ranges::copy(part->members, std::back_inserter(members));
  return group(std::move(members));
}

Nanos Case::open(const Group& group) const {
  Nanos total{};
  for (const std::size_t member : group.members) total += open_[member];
  return total;
}

bool Case::is_significant(Nanos change) const {
  // Two runs of one program differ by a percent or two, so a smaller cause is not told from noise.
  constexpr double kSmallest = 0.03;
  const Nanos delta = judgement.delta();
  const bool decided =
      judgement.verdict == Verdict::kSlower || judgement.verdict == Verdict::kFaster;
  if (decided && same_sign(change, delta) && abs(change) >= abs(delta) / 2) return true;
  const Nanos scale = std::max(std::min(judgement.a, judgement.b), abs(delta));
  return change != 0ns && to_double(abs(change)) >= kSmallest * to_double(scale);
}

Cause& Case::add(CauseKind kind, std::string summary, const Group& subject) {
  return causes.emplace_back(Cause{{.kind = kind,
                                    .summary = std::move(summary),
                                    .advice = usual_advice(kind, slow_job(judgement.delta())),
                                    .where = where_of(subject.slower())}});
}

void Case::claim(Cause& cause, const Group& group, double fraction) {
  fraction = std::clamp(fraction, 0.0, 1.0);
  for (const std::size_t member : group.members) {
    const Nanos whole = abs(open_[member]);
    const Nanos size =
        fraction == 1 ? whole : std::min(whole, to_nanos(fraction * to_double(whole)));
    const Nanos part = open_[member] < 0ns ? -size : size;
    const double taken = open_fraction_[member] * fraction;
    for (const Line* line : lines_[member].a.lines) {
      cause.more_kernels -= taken * kernel_calls(*line);
    }
    for (const Line* line : lines_[member].b.lines) {
      cause.more_kernels += taken * kernel_calls(*line);
    }
    open_fraction_[member] -= taken;
    open_[member] -= part;
    cause.time += part;
    if (part != 0ns) cause.claims[member] += part;
  }
}

void Case::claim_along(Cause& cause, const Group& group) {
  if (same_sign(cause.time, open(group))) claim(cause, group);
}

}  // namespace laptime
