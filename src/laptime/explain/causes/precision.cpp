// `precision`: the same operations in another type.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// The type whose calls fall most from A to B, the one whose calls rise most, and by how many.
struct Move {
  std::string from;
  std::string to;
  double calls = 0;
};

Move main_move(const Group& group) {
  std::map<std::string, double> rise;
  const auto [a, b] = types_of(group);
  for (const Part& part : a) rise[part.name] -= part.calls;
  for (const Part& part : b) rise[part.name] += part.calls;
  if (rise.empty()) return {};
  const auto [from, to] =
      std::ranges::minmax_element(rise, {}, [](const auto& e) { return e.second; });
  return {from->first, to->first, to->second};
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

void precision(Case& c) {
  Groups groups = c.operations(
      [](const Group& g) { return g.two_sided() && types_differ(g) && shapes_correspond(g); });
  if (c.open(c.unnamed()) != 0ns && types_differ(c.unnamed())) groups.push_back(&c.unnamed());
  if (groups.empty()) return;
  Groups leading = groups;
  const Category category = groups[0]->a.key.category;
  std::erase_if(leading, [&](const Group* g) { return g->a.key.category != category; });
  const Move move = main_move(c.combine(leading));
  const Group all = c.combine(groups);
  const bool mostly_these = abs(c.combine(leading).delta()) >= abs(all.delta()) / 10 * 9;
  Cause& cause = c.add(
      CauseKind::kPrecision,
      fmt::format("{} per step{} moved from {} to {}", count_of(move.calls, noun_for(category)),
                  mostly_these ? "" : ", among others,", move.from, move.to),
      all);
  cause.evidence = evidence_of(groups);
  const bool b_slower = all.delta() > 0ns;
  const bool could_be_tf32 = (b_slower ? move.to : move.from) == "fp32" && is_matrix(category) &&
                             !runs_in_tf32(groups[0]->slower());
  cause.advice = fmt::format("Keep these layers in {}{}.", b_slower ? move.from : move.to,
                             could_be_tf32 ? ", or allow TF32" : "");
  c.claim(cause, all);
  c.claim(
      cause,
      c.combine(c.operations([](const Group& g) { return !g.same_calls() && g.all(is_cast); })));
}

}  // namespace laptime::rules
