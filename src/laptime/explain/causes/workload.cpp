// `workload`: the work itself grew or shrank.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// The part of a group's change that its work accounts for, at the better of the two speeds.
double share_of_work(const Group& group) {
  const auto [a, b] = amounts_of_work(group);
  if (is_near(a, b, 0.001) || group.delta() == 0ns) return 0;
  const double speed = std::min(to_double(group.a.time) / a, to_double(group.b.time) / b);
  const double expected = speed * (b - a) / to_double(group.delta());
  const auto dimension = main_dimension_change({&group});
  // Time need not follow work in proportion, so the rest is left only where something else is seen.
  const bool more_to_it = types_differ(group) || (expected < 0.8 && layouts_differ(group)) ||
                          (expected < 0.5 && dimension && dimension->alignment_differs());
  if (is_near(a, b, kNearlySameWork) && group.same_calls()) {
    return expected >= 0.5 && !more_to_it ? 1 : 0;
  }
  return more_to_it ? expected : 1;
}

WorkChange measure(const Case& c, const Groups& groups) {
  const Group all = c.combine(groups);
  const auto amount = [](const Line& line, std::optional<double> each) {
    return each.value_or(0) * line.calls;
  };
  WorkChange work{"TFLOP", matrix_flops(c.a) / 1e12, matrix_flops(c.b) / 1e12};
  Nanos time_a = c.a.ledger.step;
  Nanos time_b = c.b.ledger.step;
  if (work.a == 0 || work.b == 0 || is_near(work.a, work.b, 0.001)) {
    work = {"GB", amount(all.a, all.a.cost.bytes) / 1e9, amount(all.b, all.b.cost.bytes) / 1e9};
    time_a = all.a.time;
    time_b = all.b.time;
  }
  if (work.a == 0 || work.b == 0) {
    work = {"million elements", 0, 0};
    for (const Group* group : groups) {
      if (!group->two_sided() || group->a_lines[0]->key.shapes.empty()) continue;
      const auto [a, b] = amounts_of_work(*group);
      work.a += a / 1e6;
      work.b += b / 1e6;
    }
  }
  if (work.a == 0 || work.b == 0) work = {"call", all.a.calls, all.b.calls};
  if (work.a > 0) work.a_per_unit = to_nanos(to_double(time_a) / work.a);
  if (work.b > 0) work.b_per_unit = to_nanos(to_double(time_b) / work.b);
  return work;
}

std::string over_devices(const Case& c, const WorkChange& work) {
  const double more =
      static_cast<double>(device_count(c.b)) / static_cast<double>(device_count(c.a));
  if (more == 1) return "";
  return fmt::format(" on each device, and {}x in all", format_number(more * work.b / work.a));
}

void describe(Cause& cause, const Case& c, const Groups& groups) {
  const WorkChange work = measure(c, groups);
  const Group all = c.combine(groups);
  const auto dimension = main_dimension_change(groups);
  std::string how = fmt::format("{} -> {} calls per step", format_number(all.a.calls),
                                format_number(all.b.calls));
  if (all.same_calls()) {
    how = dimension ? fmt::format("a dimension went from {} to {}", dimension->a, dimension->b)
                    : "the same calls have other settings";
  }
  // Only FLOPs measure a whole step's work.
  cause.summary =
      work.unit == "TFLOP"
          ? fmt::format("{} does {}x the work of {}{}: {}", c.names.b,
                        format_number(work.b / work.a), c.names.a, over_devices(c, work), how)
          : fmt::format("{} does {} work in {}: {}", c.names.b, work.b > work.a ? "more" : "less",
                        operations_text(all.b_lines), how);
  cause.evidence = evidence_of(groups);
  cause.evidence.insert(
      cause.evidence.begin(),
      {"time per " + work.unit,
       fmt::format("{} -> {}, at {} -> {} per step", format_time(work.a_per_unit),
                   format_time(work.b_per_unit), format_number(work.a), format_number(work.b))});
  cause.advice =
      "If this is meant, compare time per unit of work; if not, check batch size, length and "
      "depth.";
  cause.work = work;
}

/// Without operators, more calls of the same kernels are the only sign.
bool repeats_its_kernels(const Group& group) {
  return group.two_sided() && !is_near(kernel_calls(group.a), kernel_calls(group.b), 0.1) &&
         heaviest(group.a.kernels) == heaviest(group.b.kernels) &&
         is_near(to_double(group.a.time) / kernel_calls(group.a),
                 to_double(group.b.time) / kernel_calls(group.b), 0.25);
}

}  // namespace

void workload(Case& c) {
  Groups groups = c.operations([](const Group& g) {
    const bool side_effect = !g.same_calls() && (g.all(is_cast) || g.all(is_transposition));
    return g.two_sided() && !side_effect && !g.a.key.operation.empty() &&
           g.a.key.operation == g.b.key.operation && !is_split(g) && share_of_work(g) > 0;
  });
  if (c.open(c.unnamed()) != 0ns && repeats_its_kernels(c.unnamed())) {
    groups.push_back(&c.unnamed());
  }
  if (groups.empty()) return;
  Cause& cause = c.add(CauseKind::kWorkload, "", c.combine(groups));
  describe(cause, c, groups);
  for (const Group* group : groups) {
    c.claim(cause, *group, group == &c.unnamed() ? 1 : share_of_work(*group));
  }
}

void added_work(Case& c) {
  const Groups groups = c.operations(
      [](const Group& g) { return !g.two_sided() || (g.same_shapes() && !g.same_calls()); });
  const Group all = c.combine(groups);
  const Nanos delta = c.open(all);
  if (delta == 0ns) return;
  const auto grown = std::ranges::find(c.causes, CauseKind::kWorkload, &Cause::kind);
  if (grown != c.causes.end() && abs(grown->time) >= abs(delta)) return c.claim(*grown, all);
  Cause& cause = c.add(CauseKind::kWorkload, "", all);
  cause.evidence = evidence_of(groups);
  cause.work = measure(c, groups);
  cause.summary = fmt::format("{} runs work that {} does not: {}", c.slow(delta), c.fast(delta),
                              operations_text(delta > 0ns ? all.b_lines : all.a_lines));
  cause.advice = "Check that this work is needed in every step.";
  c.claim(cause, all);
}

}  // namespace laptime::rules
