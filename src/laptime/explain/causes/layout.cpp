// `layout`: the same shapes with other strides, or added transposes.
#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// The first input whose layout is not what it was: ("channels-last", "contiguous").
std::pair<std::string, std::string> changed_layout(const Group& group) {
  const auto gained = [](const Line& side, const Line& other) {
    const auto gain = [&](const Part& part) {
      const auto same = std::ranges::find(other.layouts, part.name, &Part::name);
      return part.calls - (same == other.layouts.end() ? 0 : same->calls);
    };
    return std::ranges::max_element(side.layouts, {}, gain)->name;
  };
  const std::string a = gained(group.a, group.b);
  const std::string b = gained(group.b, group.a);
  const std::vector<std::string_view> from = split(a, ',');
  const std::vector<std::string_view> to = split(b, ',');
  const auto [x, y] = std::ranges::mismatch(from, to);
  if (x == from.end() || y == to.end()) return {a, b};
  return {std::string(trim(*x)), std::string(trim(*y))};
}

}  // namespace

void layout(Case& c) {
  // Other vendors and back ends choose other strides, but then their kernels differ far more.
  Groups groups = c.operations([&](const Group& g) {
    return c.same_devices() && g.two_sided() && (g.same_shapes() || c.open(g) != g.delta()) &&
           layouts_differ(g) && !back_ends_differ(g);
  });
  const Groups transposes = c.operations([&](const Group& g) {
    return !g.same_calls() && g.all(is_transposition) && std::ranges::count(groups, &g) == 0;
  });
  const Group restrided = c.combine(groups);
  const Group moved = c.combine(transposes);
  if (groups.empty() && transposes.empty()) return;
  std::string summary = fmt::format(
      "{} rearranges tensors more often: {} -> {} transposing copies per step",
      c.slow(moved.delta()), format_number(moved.a.calls), format_number(moved.b.calls));
  std::string advice = c.advice(Tip::kAvoidTransposes);
  if (!groups.empty() && abs(restrided.delta()) >= abs(moved.delta())) {
    const auto [from, to] = changed_layout(*groups[0]);
    summary = fmt::format("The inputs of {} went from {} to {}", operations_text(restrided.b_lines),
                          from, to);
    const bool copies_did_it = same_sign(moved.delta(), restrided.delta());
    if (!copies_did_it) {
      advice = (restrided.delta() > 0ns ? from : to) == "channels-last"
                   ? c.advice(Tip::kUseChannelsLast)
                   : usual_advice(CauseKind::kLayout, c.b);
    }
  }
  groups.insert(groups.end(), transposes.begin(), transposes.end());
  const Group all = c.combine(groups);
  Cause& cause = c.add(CauseKind::kLayout, summary, all);
  cause.advice = advice;
  cause.evidence = evidence_of(groups);
  c.claim(cause, all);
}

}  // namespace laptime::rules
