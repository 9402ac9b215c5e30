#include "laptime/commands/views/causes.h"

#include "laptime/commands/views/explanations.h"

namespace laptime {
namespace {

Object cause_data(const Cause& cause, const std::vector<std::string>* ids) {
  Object row{{"cause", name_of(cause.kind)}, {"delta_ns", cause.time}};
  append(row, explanation_data(cause));
  Value work;
  if (cause.work) {
    work = Object{{"unit", cause.work->unit},
                  {"a_amount", cause.work->a},
                  {"b_amount", cause.work->b},
                  {"a_per_unit_ns", cause.work->a > 0 ? Value(cause.work->a_per_unit) : Value()},
                  {"b_per_unit_ns", cause.work->b > 0 ? Value(cause.work->b_per_unit) : Value()}};
  }
  row.push_back({"work", std::move(work)});
  row.push_back({"step_kind", null_if_empty(cause.step_kind)});
  if (ids == nullptr) return row;
  std::vector<std::pair<std::size_t, Nanos>> by_size(cause.claims.begin(), cause.claims.end());
  std::ranges::stable_sort(by_size, std::greater(),
                           [](const auto& claim) { return abs(claim.second); });
  List claims;
  for (const auto& [line, time] : by_size) {
    claims.emplace_back(Object{{"line", (*ids)[line]}, {"ns", time}});
  }
  row.push_back({"claims", std::move(claims)});
  return row;
}

}  // namespace

List causes_data(std::span<const Cause> causes, const std::vector<std::string>* ids) {
  List data;
  for (const Cause& cause : causes) data.emplace_back(cause_data(cause, ids));
  return data;
}

List causes_data(const Diff& diff, bool with_claims) {
  std::vector<std::string> ids;
  ids.reserve(diff.lines.size());
  for (const DiffLine& line : diff.lines) ids.push_back(line.id);
  return causes_data(diff.causes, with_claims ? &ids : nullptr);
}

Table causes_table(std::span<const Cause> causes, Nanos delta, std::optional<std::size_t> top,
                   std::size_t evidence) {
  constexpr std::size_t kInFull = 2;
  // A share of the change means little where large moves cancel out.
  const Nanos whole = abs(causes.front().time) / 2 > abs(delta) ? 0ns : delta;
  Table table = explanation_table("", Unit::kChange);
  std::size_t in_full = 0;
  for (const Cause& cause : causes) {
    if (cause.time == 0ns) continue;
    add_explanation(table, cause, whole, top.value_or(in_full < kInFull ? evidence - in_full : 0));
    // What nothing explains takes no room from what can be acted on.
    if (cause.kind != CauseKind::kOther) ++in_full;
  }
  return table;
}

Table causes_table(const Diff& diff, std::optional<std::size_t> top, std::size_t evidence) {
  const Judgement& judgement = diff.judgement;
  if (!diff.offsets.empty() && diff.causes.size() == 1) {
    Table table = causes_table(diff.offsets, 0ns, top, evidence);
    table.title = "These parts of the step moved, though the whole did not";
    return table;
  }
  if (judgement.shifts == std::array<Nanos, 2>{} || !is_change(judgement.verdict)) {
    return causes_table(diff.causes, judgement.mean_delta(), top, evidence);
  }
  // The verdict leaves some of the mix out, so that must not hide what it is on.
  std::vector<Cause> causes = diff.causes;
  const auto mix = std::ranges::find(causes, CauseKind::kStepMix, &Cause::kind);
  if (mix != causes.end() && abs(judgement.mean_delta() - judgement.delta()) > abs(mix->time) / 2) {
    std::rotate(mix, mix + 1, causes.end());
    return causes_table(causes, 0ns, top, evidence);
  }
  return causes_table(causes, judgement.mean_delta(), top, evidence);
}

}  // namespace laptime
