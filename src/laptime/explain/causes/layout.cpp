// The cause `layout`: the same shapes with other strides, or added transposes.
#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// Returns the layouts of the inputs that `line` has in the most calls more than `other` does.
std::string most_gained_layouts(const Line& line, const Line& other) {
  const auto more_calls = [&](const Part& layouts) {
    const auto in_other = std::ranges::find(other.layouts, layouts.name, &Part::name);
    if (in_other == other.layouts.end()) return layouts.calls;
    return layouts.calls - in_other->calls;
  };
  return std::ranges::max_element(line.layouts, {}, more_calls)->name;
}

/// Returns the layout in A and in B of the first input that changed: "channels-last", "contiguous".
std::pair<std::string, std::string> changed_layout(const LineGroup& group) {
  const std::string a = most_gained_layouts(group.a, group.b);
  const std::string b = most_gained_layouts(group.b, group.a);
  const std::vector<std::string_view> inputs_a = split(a, ',');
  const std::vector<std::string_view> inputs_b = split(b, ',');
  const auto [in_a, in_b] = std::ranges::mismatch(inputs_a, inputs_b);
  if (in_a == inputs_a.end() || in_b == inputs_b.end()) return {a, b};
  return {std::string(trim(*in_a)), std::string(trim(*in_b))};
}

}  // namespace

void layout(Attribution& diff) {
  const LineGroups restrided = diff.operations([&](const LineGroup& group) {
    // A group whose shapes changed too counts only if another rule has claimed a part for that.
    const bool shapes_are_explained = group.same_shapes() || diff.unclaimed(group) != group.delta();
    // Other vendors and back ends choose other strides, but then their kernels differ far more.
    return diff.same_devices() && group.two_sided() && shapes_are_explained &&
           layouts_differ(group) && !back_ends_differ(group);
  });
  const LineGroups transposes = diff.operations([&](const LineGroup& group) {
    return !group.same_calls() && group.all(is_transposition) &&
           std::ranges::count(restrided, &group) == 0;
  });
  LineGroups groups = restrided;
  groups.insert(groups.end(), transposes.begin(), transposes.end());
  if (groups.empty()) return;

  const LineGroup all = diff.combine(groups);
  const LineGroup all_restrided = diff.combine(restrided);
  const LineGroup all_transposes = diff.combine(transposes);
  Cause& cause = diff.add_cause(CauseKind::kLayout, "", all);
  if (restrided.empty() || abs(all_restrided.delta()) < abs(all_transposes.delta())) {
    cause.summary = fmt::format("{} rearranges tensors more often: {} transposing copies per step",
                                diff.slower_name(all_transposes.delta()),
                                count_change_text(all_transposes.a.calls, all_transposes.b.calls));
    cause.advice = diff.advice(Tip::kAvoidTransposes);
  } else {
    const auto [from, to] = changed_layout(*restrided[0]);
    cause.summary = fmt::format("The inputs of {} went from {} to {}",
                                operations_text(all_restrided.b_lines), from, to);
    const std::string faster_layout = all_restrided.delta() > 0ns ? from : to;
    if (same_sign(all_transposes.delta(), all_restrided.delta())) {
      cause.advice = diff.advice(Tip::kAvoidTransposes);  // those copies made the slower layout
    } else if (faster_layout == "channels-last") {
      cause.advice = diff.advice(Tip::kUseChannelsLast);
    }
  }
  cause.evidence = evidence_of(groups);
  diff.claim(cause, all);
}

}  // namespace laptime::rules
