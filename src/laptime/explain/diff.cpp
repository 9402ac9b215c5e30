#include "laptime/explain/diff.h"

#include <utility>

#include "laptime/analysis/verdict/like_for_like.h"
#include "laptime/base/check.h"
#include "laptime/explain/kind_diff.h"
#include "laptime/explain/scaling.h"
#include "laptime/explain/shared_lines.h"
#include "laptime/explain/wording/advice.h"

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

/// Returns whether the verdict leaves room for the cause. One of `same` has none, but for what it
/// is not about: the mix of steps, and a kind of step that surely changed.
bool fits_verdict(const Cause& cause, const Judgement& judgement) {
  if (judgement.verdict != Verdict::kSame) return true;
  if (!judgement.kinds) return false;
  return cause.kind == CauseKind::kStepMix ||
         std::ranges::any_of(judgement.kinds->families, [&](const KindChange& family) {
           return family.name == cause.step_kind &&
                  is_change(family.verdict.value_or(Verdict::kSame));
         });
}

void set_offsets_aside(Diff& diff) {
  const Thresholds& thresholds = diff.options.thresholds;
  const Nanos step = std::min(diff.judgement.a, diff.judgement.b);
  const Nanos smallest = fraction_of(step, thresholds.min_offset_share);
  for (Cause& cause : std::exchange(diff.causes, {})) {
    if (fits_verdict(cause, diff.judgement)) {
      diff.causes.push_back(std::move(cause));
    } else if (cause.confidence != Confidence::kLow && abs(cause.time) >= smallest) {
      diff.offsets.push_back(std::move(cause));
    }
  }
  const auto is_no_chance = [&](const Cause& cause) {
    return cause.confidence == Confidence::kHigh ||
           (changes_device_time(cause.kind) &&
            abs(cause.time) > fraction_of(step, thresholds.max_offset_by_chance));
  };
  if (std::ranges::none_of(diff.offsets, is_no_chance)) diff.offsets.clear();
  std::ranges::stable_sort(diff.offsets, std::greater(), [](const Cause& cause) {
    return std::tuple(cause.time > 0ns, changes_device_time(cause.kind), cause.confidence,
                      abs(cause.time));
  });
}

/// Makes the diff account for `whole`. Returns the change that the traces do not show.
Nanos add_untraced(const Judgement& whole, Diff& diff) {
  // These are below zero where the profiler made the traced steps the longer ones.
  const Nanos in_a = whole.mean_a() - diff.judgement.mean_a();
  const Nanos in_b = whole.mean_b() - diff.judgement.mean_b();
  diff.judgement = whole;
  if (in_a == 0ns && in_b == 0ns) return 0ns;
  const std::size_t line = diff.add_remainder("not traced", in_a, in_b);
  if (!same_sign(in_b - in_a, whole.delta())) return in_b - in_a;
  std::optional<Cause> cause = cause_in_conditions(in_b - in_a, whole.a, diff.options);
  if (!cause) return in_b - in_a;
  const Nanos time = cause->time;
  auto same = std::ranges::find(diff.causes, cause->kind, &Cause::kind);
  if (same == diff.causes.end()) {
    same = diff.causes.insert(same, std::move(*cause));
  } else {
    same->time += time;
  }
  same->claims[line] = time;
  return in_b - in_a - time;
}

/// Returns the cause that claims whatever the others leave of each line.
Cause other_cause(const Diff& diff) {
  Cause other{{.time = diff.judgement.mean_delta(), .summary = "Unexplained, noise included"}};
  for (std::size_t i = 0; i < diff.lines.size(); ++i) other.claims[i] = diff.lines[i].delta();
  for (const Cause& cause : diff.causes) {
    other.time -= cause.time;
    for (const auto& [line, time] : cause.claims) other.claims[line] -= time;
  }
  std::erase_if(other.claims, [](const auto& claim) { return claim.second == 0ns; });
  return other;
}

/// Says what the unexplained time is, or else what to record, if it is most of the change.
void describe_other(const Diff& diff, Nanos untraced, Cause& other) {
  const Judgement& judgement = diff.judgement;
  if (judgement.hidden_work && same_sign(other.time, -*judgement.hidden_work)) {
    other.summary = "Mostly what hides that in these profiled steps";
  } else if (abs(untraced) > abs(other.time - untraced)) {
    other.summary = "Mostly not in the traces: other steps, or the profiler's own cost";
    if (is_change(judgement.verdict) && is_most_of(other.time, judgement.mean_delta())) {
      other.advice = advice(Tip::kTraceSlowSteps, diff.b);
    }
  } else if (is_change(judgement.verdict) && is_most_of(other.time, judgement.mean_delta())) {
    const bool has_shapes = std::ranges::any_of(diff.b.ledger.lines, [](const Line& line) {
      return is_matrix(line.key.category) && !line.key.shapes.empty();
    });
    other.advice = advice(has_shapes ? Tip::kRecordMore : Tip::kRecordOperators, diff.b);
  }
}

void check_claims(const Diff& diff) {
  for (const Cause& cause : diff.causes) {
    Nanos claimed{};
    for (const auto& [line, time] : cause.claims) {
      CHECK(same_sign(time, diff.lines[line].delta()));
      claimed += time;
    }
    CHECK(claimed == cause.time);
  }
}

std::vector<DiffLine> match_whole_ledgers(Diff& diff) {
  const Ledger& a = diff.a.ledger;
  const Ledger& b = diff.b.ledger;
  if (std::ranges::none_of(a.lines, is_shared, &Line::key) &&
      std::ranges::none_of(b.lines, is_shared, &Line::key)) {
    return match_lines(a.lines, b.lines);
  }
  const auto copies = std::make_shared<std::array<Ledger, 2>>(std::array{a, b});
  share_light_lines({{{&copies->front()}, {&copies->back()}}});
  for (Ledger& ledger : *copies) {
    ledger.lines = roll_up(ledger.lines, [](const LineKey& key) { return key; });
  }
  diff.aligned = copies;
  return match_lines(copies->front().lines, copies->back().lines);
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

Diff diff(const Job& a, const Job& b, const DiffOptions& options,
          const std::optional<Judgement>& whole) {
  Diff result{a, b, options, judge(a, b, options.verdict)};
  if (result.judgement.kinds) {
    explain_by_kind(result);
  } else {
    result.lines = match_whole_ledgers(result);
    result.causes = find_causes(a, b, result.judgement, result.lines, options);
  }
  const Nanos untraced = whole ? add_untraced(*whole, result) : 0ns;
  scale_to_untraced(untraced, result);
  set_offsets_aside(result);
  Cause& other = result.causes.emplace_back(other_cause(result));
  describe_other(result, untraced, other);
  check_claims(result);
  sort_causes(result.causes, result.judgement.verdict);
  result.warnings = warnings_of_pair(a, b, options.names);
  return result;
}

}  // namespace laptime
