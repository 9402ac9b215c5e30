// The cause `precision`: the same operations in another type, with the casts that come with it.
#include <fmt/format.h>

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

struct TypeChange {
  std::string from;  ///< The type whose calls fall most from A to B.
  std::string to;    ///< The type whose calls rise most.
  double calls = 0;  ///< That rise, per step.
};

TypeChange main_type_change(const LineGroup& group) {
  std::map<std::string, double> more_calls;
  const auto [a, b] = types_of(group);
  for (const Part& type : a) more_calls[type.name] -= type.calls;
  for (const Part& type : b) more_calls[type.name] += type.calls;
  if (more_calls.empty()) return {};
  const auto [from, to] =
      std::ranges::minmax_element(more_calls, {}, [](const auto& entry) { return entry.second; });
  return {from->first, to->first, to->second};
}

/// Returns whether most of the group's change is in kernels of a type that the faster run lacks.
bool has_new_type(const LineGroup& group) {
  auto [faster, slower] = types_of(group);
  if (group.delta() < 0ns) std::swap(faster, slower);
  Nanos time{};
  for (const Part& type : slower) {
    if (std::ranges::count(faster, type.name, &Part::name) == 0) time += type.time;
  }
  return !faster.empty() && is_most_of(time, group.delta());
}

const char* noun_for(Category category) {
  switch (category) {
    case Category::kGemm: return "GEMM";
    case Category::kConvolution: return "convolution";
    case Category::kAttention: return "attention call";
    default: return "operator";
  }
}

}  // namespace

void precision(Attribution& diff) {
  // The summary counts one category's calls. It hints at others if that has less of the change.
  constexpr double kMinLeadingShare = 0.9;
  LineGroups groups = diff.operations([](const LineGroup& group) {
    return group.two_sided() && types_differ(group) && shapes_correspond(group);
  });
  const LineGroup& bare = diff.bare_kernels();
  // One product in another type, such as the output head's, is a small share of a graph's calls.
  const std::vector<LineGroup> by_kernel = diff.bare_kernel_groups();
  const auto changed = std::ranges::find_if(by_kernel, [&](const LineGroup& group) {
    return is_matrix(group.slower().key.category) && is_most_of(group.delta(), bare.delta()) &&
           has_new_type(group);
  });
  const bool is_few = changed != by_kernel.end() && changed->slower().busy < bare.slower().busy / 2;
  if (!is_few && diff.unclaimed(bare) != 0ns && types_differ(bare)) {
    groups.push_back(&bare);
  } else if (changed != by_kernel.end()) {
    groups.push_back(&*changed);
  }
  if (groups.empty()) return;

  const Category category = groups[0]->a.key.category;
  LineGroups in_category = groups;
  std::erase_if(in_category,
                [&](const LineGroup* group) { return group->a.key.category != category; });
  const LineGroup leading = diff.combine(in_category);
  const LineGroup all = diff.combine(groups);
  const TypeChange change = main_type_change(leading);
  std::string summary = count_of(change.calls, noun_for(category)) + " per step";
  if (abs(leading.delta()) < fraction_of(abs(all.delta()), kMinLeadingShare)) {
    summary += ", among others,";
  }
  summary += fmt::format(" moved from {} to {}", change.from, change.to);
  Cause& cause = diff.add_cause(CauseKind::kPrecision, summary, all);
  cause.evidence = evidence_of(groups);

  std::string slower_type = change.from;
  std::string faster_type = change.to;
  if (all.delta() > 0ns) std::swap(slower_type, faster_type);
  cause.advice = "Keep these layers in " + faster_type;
  if (slower_type == "fp32" && is_matrix(category) && !runs_in_tf32(groups[0]->slower())) {
    cause.advice += ", or allow TF32";
  }
  cause.advice += ".";

  diff.claim(cause, all);
  const LineGroups casts = diff.operations(
      [](const LineGroup& group) { return !group.same_calls() && group.all(is_cast); });
  diff.claim(cause, diff.combine(casts));
}

}  // namespace laptime::rules
