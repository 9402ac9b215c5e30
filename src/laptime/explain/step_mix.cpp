#include "laptime/explain/step_mix.h"

#include <fmt/format.h>

#include <cmath>

#include "laptime/analysis/verdict/like_for_like.h"
#include "laptime/base/units.h"
#include "laptime/explain/amounts.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/profile/signs.h"

namespace laptime {
namespace {

/// A kind whose share of the steps differs.
struct MixShift {
  std::string name;
  double a = 0;  ///< Shares of the steps.
  double b = 0;
  double step = 0;
  double time = 0;  ///< What the shift adds to the mean step.
};

/// Warm-up is part of what was run, so to leave it out makes no other mix.
double share_of_steps(const StepKinds& kinds, const std::string& name, double counted) {
  double all = kinds.steps();
  for (const auto& [kind, steps] : kinds.warmup) {
    all += steps;
    if (kind == name) counted += steps;
  }
  return counted / all;
}

/// Returns whether B's steps are larger than A's; nothing if neither's are, or sizes are unknown.
std::optional<bool> has_larger_steps(const KindComparison& kinds) {
  // The mean sizes of two runs of one program differ by less only if that costs little.
  constexpr double kMinSizeChange = 0.02;
  double change = 0;
  for (const KindChange& family : kinds.families) {
    const GroupTimes a = pooled(kinds.a.named(family.name));
    const GroupTimes b = pooled(kinds.b.named(family.name));
    if (a.size > 0 && b.size > 0) change += family.share * (b.size / a.size - 1);
  }
  if (std::abs(change) < kMinSizeChange) return std::nullopt;
  return change > 0;
}

/// Returns them with the largest effect first. Each is held against the commonest kind.
std::vector<MixShift> mix_shifts(const KindComparison& kinds) {
  const auto step_of = [](const KindChange& kind) { return kind.b.value_or(kind.a.value_or(0)); };
  const KindChange& usual = *std::ranges::max_element(kinds.kinds, {}, [](const KindChange& kind) {
    return std::pair(kind.name == kPlainStep, kind.a_steps + kind.b_steps);
  });
  std::vector<MixShift> shifts;
  for (const KindChange& kind : kinds.kinds) {
    MixShift shift{kind.name, share_of_steps(kinds.a, kind.name, kind.a_steps),
                   share_of_steps(kinds.b, kind.name, kind.b_steps), step_of(kind)};
    shift.time = (shift.b - shift.a) * (shift.step - step_of(usual));
    if (to_nanos(shift.time) != 0ns) shifts.push_back(std::move(shift));
  }
  std::ranges::stable_sort(shifts, std::greater(),
                           [](const MixShift& shift) { return std::abs(shift.time); });
  return shifts;
}

double total_shift(const std::vector<MixShift>& shifts) {
  double total = 0;
  for (const MixShift& shift : shifts) total += shift.time;
  return total;
}

std::string share_change(const MixShift& shift) {
  return change_text(format_percent(shift.a), format_percent(shift.b));
}

/// Adds what a step of the kind spends beyond a usual step, as evidence.
void add_extra_work(const GroupTimes& kind, const GroupTimes& plain, Cause& cause) {
  constexpr std::size_t kMaxRows = 4;
  constexpr double kMinShareOfExtra = 0.05;
  const std::vector<Line> usual = roll_up(plain.ledger.lines, by_operation);
  const std::vector<Line> own = roll_up(kind.ledger.lines, by_operation);
  for (const DiffLine& line : match_lines(usual, own)) {
    if (to_double(line.delta()) < kMinShareOfExtra * std::abs(kind.time - plain.time) ||
        line.b.lines.empty()) {
      continue;
    }
    const Line added = merged(line.b.lines);
    const LineKey key = line.key();
    std::string subject = key.category == Category::kIdle ? "idle: " + key.operation : label(key);
    if (key.category == Category::kCopy) subject += ", " + direction_text(key.operation);
    if (key.category == Category::kIdle && !added.operators.empty()) {
      subject += " in " + brief_location(top_part_name(added.operators));
    }
    if (cause.evidence.empty()) cause.where = where_of(added);
    cause.evidence.push_back({subject, format_change(line.delta()) + " in such a step"});
    if (cause.evidence.size() == kMaxRows) return;
  }
}

/// A step is named for a checkpoint by its long copies, which other work makes too.
bool is_guessed_checkpoint(const GroupTimes& kind) {
  return kind.kind.name == std::string(kPlainStep) + " with checkpoint" &&
         std::ranges::none_of(kind.ledger.lines, [](const Line& line) {
           return with_sign(line, Sign::kCheckpoint).calls > 0 ||
                  in_stage(line.key.scope, "checkpoint");
         });
}

void describe_periodic_work(const KindComparison& kinds, const MixShift& shift,
                            const SideNames& names, Cause& cause) {
  const bool is_of_b = shift.b > shift.a;
  const StepKinds& more = is_of_b ? kinds.b : kinds.a;
  const StepKinds& fewer = is_of_b ? kinds.a : kinds.b;
  const std::vector<const GroupTimes*> members = more.named(shift.name);
  const GroupTimes kind = pooled(members.empty() ? fewer.named(shift.name) : members);
  // Work that shows only in the times is named by its period.
  std::string what = shift.name;
  if (!what.starts_with(kPlainStep)) what = kind.kind.period ? "slower step" : what + " step";
  if (is_guessed_checkpoint(kind)) {
    what = "step that copies to the host, as a checkpoint does,";
    cause.confidence = Confidence::kMedium;
  }
  cause.summary =
      fmt::format("{} has a {} {}", is_of_b ? names.b : names.a, what, how_often(kind, more));
  if (const std::vector<const GroupTimes*> others = fewer.named(shift.name); !others.empty()) {
    cause.summary +=
        fmt::format(", and {} {}", is_of_b ? names.a : names.b, how_often(pooled(others), fewer));
  }
  cause.advice = "Do this less often, or off the loop's thread.";
  if (const std::optional<GroupTimes> plain = more.plain()) {
    cause.summary += fmt::format(": {} against {}", format_time(to_nanos(kind.time)),
                                 format_time(to_nanos(plain->time)));
    add_extra_work(kind, *plain, cause);
  }
  if (kind.ledger.lines.empty()) {
    cause.advice = "See what runs in those steps: checkpoints, evaluation, garbage collection.";
  }
}

}  // namespace

std::string how_often(const GroupTimes& kind, const StepKinds& all) {
  if (kind.kind.period) return fmt::format("every {} steps", *kind.kind.period);
  return fmt::format("in {} of {} steps", format_number(kind.steps), format_number(all.steps()));
}

std::optional<Cause> step_mix_cause(const Judgement& judgement, Nanos time,
                                    const SideNames& names) {
  // As for other causes: a few percent of the step, or most of a change that is sure.
  const bool is_main = is_change(judgement.verdict) && is_most_of(time, judgement.delta());
  if (time == 0ns || (!is_main && abs(time) < fraction_of(std::min(judgement.a, judgement.b),
                                                          kDefaultThreshold))) {
    return std::nullopt;
  }
  const KindComparison& kinds = *judgement.kinds;
  Cause cause{{.kind = CauseKind::kStepMix,
               .time = time,
               .confidence = judgement.verdict == Verdict::kUnsure ? Confidence::kMedium
                                                                   : Confidence::kHigh}};
  const std::vector<MixShift> shifts = mix_shifts(kinds);
  if (shifts.empty() || !is_most_of(to_nanos(total_shift(shifts)), time)) {
    if (has_larger_steps(kinds) != (time > 0ns)) return std::nullopt;
    cause.summary = fmt::format("{}'s steps happen to be {} than {}'s", names.b,
                                time > 0ns ? "larger" : "smaller", names.a);
    cause.advice = "The verdict is for like work, and leaves this out.";
  } else if (kinds.serves) {
    cause.summary = fmt::format("{} has another mix of steps: {} is {} of them", names.b,
                                shifts[0].name, share_change(shifts[0]));
    cause.advice = "The verdict is for like work, and leaves this out.";
  } else {
    describe_periodic_work(kinds, shifts[0], names, cause);
  }
  for (const MixShift& shift : shifts) {
    if (cause.evidence.size() >= kMaxEvidenceRows || (!kinds.serves && &shift == shifts.data())) {
      continue;
    }
    cause.evidence.push_back({shift.name, share_change(shift) + " of the steps, at " +
                                              format_time(to_nanos(shift.step))});
  }
  return cause;
}

}  // namespace laptime
