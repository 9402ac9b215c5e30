#include "laptime/explain/diff.h"

#include "laptime/base/check.h"
#include "laptime/explain/kind_diff.h"

namespace laptime {
namespace {

Warnings warnings_of_pair(const Job& a, const Job& b, const SideNames& names) {
  Warnings warnings = a.profile.warnings;
  add_new_warnings(warnings, b.profile.warnings);
  const auto is_options = [](const Warning& warning) { return warning.code == "saved-options"; };
  if (a.profile.step_options != b.profile.step_options &&
      std::ranges::none_of(warnings, is_options)) {
    warnings.push_back({"saved-options", names.a + " and " + names.b +
                                             " were read with different --step or --skip, "
                                             "which a saved profile keeps"});
  }
  if (a.host_only() != b.host_only()) {
    warnings.push_back(
        {"host-against-device", (a.host_only() ? a : b).name +
                                    ": has no device work, so its lines are host time and the "
                                    "other's are device time; only the step times compare"});
  }
  return warnings;
}

}  // namespace

std::size_t Diff::add_remainder(const std::string& name, Nanos in_a, Nanos in_b) {
  const LineKey key{{Category::kOther, name}};
  const auto& [line_a, line_b] =
      *remainders.emplace_back(std::make_shared<const std::array<Line, 2>>(
          std::array{Line{{in_a}, key}, Line{{in_b}, key}}));
  lines.push_back({line_id(key), Match::kExact, {line_a, {&line_a}}, {line_b, {&line_b}}});
  return lines.size() - 1;
}

Diff diff(const Job& a, const Job& b, const DiffOptions& options) {
  Diff result{a, b, options, judge(a, b, options.verdict)};
  if (result.judgement.kinds) {
    explain_by_kind(result);
  } else {
    result.lines = match_lines(a.ledger.lines, b.ledger.lines);
    result.causes = find_causes(a, b, result.judgement, result.lines, options.names);
  }
  result.warnings = warnings_of_pair(a, b, options.names);
  return result;
}

void account_for(const Judgement& whole, Diff& traced) {
  // These are below zero where the profiler made the traced steps the longer ones.
  const Nanos in_a = whole.mean_a() - traced.judgement.mean_a();
  const Nanos in_b = whole.mean_b() - traced.judgement.mean_b();
  traced.judgement = whole;
  if (in_a == 0ns && in_b == 0ns) return;
  const std::size_t line = traced.add_remainder("not traced", in_a, in_b);
  if (in_a == in_b) return;

  const auto other = std::ranges::find(traced.causes, CauseKind::kOther, &Cause::kind);
  CHECK(other != traced.causes.end());
  if (abs(in_b - in_a) > abs(other->time)) {
    other->summary = "Mostly not in the traces: other steps, or the profiler's own cost";
  }
  other->claims[line] = in_b - in_a;
  other->time += in_b - in_a;
  std::ranges::stable_sort(traced.causes, std::greater(),
                           [](const Cause& cause) { return abs(cause.time); });
}

}  // namespace laptime
