#include "laptime/compare/step_gate.h"

#include <fmt/format.h>

#include <cmath>

#include "laptime/analysis/verdict/noise.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/kind_gate.h"
#include "laptime/compare/work.h"

namespace laptime {
namespace {

// Less than this share of one step is the noise of a step that was left out.
constexpr double kMinExcusedShare = 0.25;
// A guess at the steps that is wrong takes half a step for one, or less.
constexpr double kMinShareOfLaunches = 0.75;
// Ranks, and repeats that run for a set time, differ in their count of steps, but by less.
constexpr double kMinShareOfSteps = 0.75;

enum class FailsIf : std::uint8_t {
  kEitherHasIt,
  kOnlyBHasIt,
  kOnlyAHasIt,
  kBHasFewerSteps,
};

/// A warning that says that a mean lacks something, or is too long to measure B against.
struct WarningRule {
  const char* code;
  FailsIf fails_if;
};

constexpr auto kWarningRules = std::to_array<WarningRule>({
    {"unreadable-file", FailsIf::kOnlyBHasIt},
    {"missing-ranks", FailsIf::kOnlyBHasIt},
    {"rank-left-out", FailsIf::kOnlyBHasIt},
    {"steps-unread", FailsIf::kOnlyBHasIt},
    {"trailing-data", FailsIf::kOnlyBHasIt},
    {"outlasting-work", FailsIf::kOnlyBHasIt},
    {"loss-not-finite", FailsIf::kOnlyBHasIt},
    {"skip-too-large", FailsIf::kOnlyBHasIt},
    {"profiled-steps", FailsIf::kOnlyAHasIt},
    {"truncated", FailsIf::kBHasFewerSteps},
    {"damaged-events", FailsIf::kBHasFewerSteps},
    {"damaged-lines", FailsIf::kBHasFewerSteps},
    {"dropped-events", FailsIf::kBHasFewerSteps},
    {"missing-steps", FailsIf::kBHasFewerSteps},
    {"missing-times", FailsIf::kBHasFewerSteps},
    {"mixed-logs", FailsIf::kBHasFewerSteps},
    {"repeated-steps", FailsIf::kBHasFewerSteps},
});

const Warning* warning_of(const Timing& side, const char* code) {
  const auto found = std::ranges::find(side.warnings, code, &Warning::code);
  return found == side.warnings.end() ? nullptr : &*found;
}

class StepGate {
 public:
  StepGate(const JudgedSteps& steps, const VerdictOptions& options, double limit)
      : a_(steps.a), b_(steps.b), options_(options), judgement_(steps.judgement), gate_{limit} {}

  /// `work` is what a step of B does, over what one of A does.
  Gate run(double work) && {
    if (judgement_.damaged) {
      fail("a trace has no whole step, so the verdict is unsure");
    } else if (judgement_.arbitrary_cuts) {
      fail(
          "without steps the verdict is unsure; name them with --step, or pass --whole if each "
          "capture is one unit of work");
    } else {
      if (!judgement_.lacks_like_steps) check_times();
      if (judgement_.kinds) check_kinds(*judgement_.kinds, gate_);
      check_step_source();
      check_extent();
      for (const char* code : kMistimingWarnings) check_warning({code, FailsIf::kEitherHasIt});
      for (const WarningRule& rule : kWarningRules) check_warning(rule);
    }
    check_less_work(work);
    check_what_is_timed();
    return std::move(gate_);
  }

 private:
  void fail(std::string reason) { gate_.failures.push_back(std::move(reason)); }
  void add_caveat(std::string caveat) { gate_.caveats.push_back(std::move(caveat)); }

  /// A percentage such as 7% has no exact double, so both are first rounded to nanoseconds.
  [[nodiscard]] bool exceeds(double change, double base) const {
    return to_nanos(change) > to_nanos(gate_.limit * base);
  }

  [[nodiscard]] bool has_fewer_steps() const {
    return b_.coverage.steps() < (1 - gate_.limit) * a_.coverage.steps();
  }

  void check_times() {
    const double base = to_double(a_.step);
    const double change = to_double(judgement_.delta());
    if (!judgement_.is_noisy && exceeds(change, base)) {
      const char* subject =
          judgement_.hidden_work || judgement_.without_profiler ? "B's profiled steps are" : "B is";
      fail(fmt::format("{} slower by more than {}", subject, gate_.allowed()));
      return;
    }
    if (judgement_.hidden_work && exceeds(to_double(*judgement_.hidden_work), base)) {
      fail(
          fmt::format("B's device has {} more work, which these profiled steps hide; time more "
                      "steps, without the profiler",
                      format_time(*judgement_.hidden_work)));
      return;
    }
    if (judgement_.without_profiler && exceeds(to_double(*judgement_.without_profiler), base)) {
      fail("without the profiler, B may be slower by more than " + gate_.allowed() +
           "; time both without it");
      return;
    }
    if (judgement_.on_equal_hosts && exceeds(to_double(*judgement_.on_equal_hosts), base)) {
      fail("B's host was faster, and has more to do; record both runs again on one host");
      return;
    }
    if (judgement_.is_speed_of_host && !judgement_.interval && exceeds(change, base)) {
      fail("B's host was slower, and B may be slower by more than " + gate_.allowed());
    }
    check_noise();
    const HiddenTime& hidden = judgement_.hidden;
    const double between = b_.coverage.between - a_.coverage.between;
    if (!hidden.steps.empty() && exceeds(hidden.change, base)) {
      const bool can_skip = contains(hidden.steps, "warm-up");
      fail(fmt::format("B is {} slower with its {}, which the mean leaves out{}",
                       format_percent(hidden.change / base), hidden.steps,
                       can_skip ? "; --skip N says how many steps are warm-up" : ""));
    } else if (between > 0 &&
               exceeds(std::max(change, hidden.change) + between, base + a_.coverage.between)) {
      fail(fmt::format("B is slower by more than {} with the time between its steps: {} -> {}",
                       gate_.allowed(), format_time(to_nanos(a_.coverage.between)),
                       format_time(to_nanos(b_.coverage.between))));
    }
    check_slowest_rank();
    check_shared_steps();
    const double steps = b_.coverage.steps();
    const bool would_fail_with_them = exceeds(hidden.change + hidden.excused / steps, base);
    if (hidden.excused > kMinExcusedShare * base || (hidden.excused > 0 && would_fail_with_them)) {
      add_caveat(fmt::format("B lost {} more than A in its {}, which is not counted",
                             format_time(to_nanos(hidden.excused)), hidden.excused_steps));
    }
  }

  void check_noise() {
    const double base = to_double(a_.step);
    if (!judgement_.interval) return;
    const Nanos worst_change = judgement_.interval->end;
    const bool may_be_slower = exceeds(to_double(worst_change), base);
    const std::string doubt =
        judgement_.is_noise_of_host ? "the host's pace varies" : "the verdict is unsure";
    if (judgement_.is_noisy && may_be_slower) {
      fail(doubt + ", and B may be slower by more than " + gate_.allowed() + "; " +
           judgement_.remedy());
      return;
    }
    if (judgement_.is_noisy) {
      add_caveat(doubt + ", though its whole interval is within that");
      return;
    }
    if (!may_be_slower) return;
    const double max_noise = gate_.max_noise(options_) * base;
    const double noise = noise_of_change(a_, b_, max_noise).value_or(0);
    if (noise > max_noise) {
      fail(fmt::format("the noise, at {} of a step, could hide more than {}; {}",
                       format_percent(noise / base), gate_.allowed(), judgement_.remedy()));
      return;
    }
    if (noise == 0) return;
    add_caveat("its 95% interval reaches " + format_change(worst_change));
  }

  /// A job goes at the pace of its slowest rank, which a mean over many hides.
  void check_slowest_rank() {
    const double in_a = a_.coverage.slowest_rank;
    const double in_b = b_.coverage.slowest_rank;
    if (b_.coverage.ranks < 2 || !gate_.passed() || !exceeds(in_b - in_a, in_a)) return;
    fail(fmt::format("B's slowest rank is slower than A's by more than {}: {} -> {}",
                     gate_.allowed(), format_time(to_nanos(in_a)), format_time(to_nanos(in_b))));
  }

  /// Steps that only the longer run reaches may cost more or less, and so hide a change.
  void check_shared_steps() {
    const double shared = std::min(a_.coverage.counted, b_.coverage.counted);
    const double most = std::max(a_.coverage.counted, b_.coverage.counted);
    if (!gate_.passed() || most - shared <= 1 || a_.noise) return;
    const auto leading_times = [&](const Timing& side) {
      const double share = shared / side.coverage.counted;
      const double count = std::ceil(share * static_cast<double>(side.step_times.size()));
      return std::span(side.step_times).first(static_cast<std::size_t>(count));
    };
    const std::optional<double> margin = welch_margin(leading_times(a_), leading_times(b_));
    if (!margin) return;
    const double in_a = mean(leading_times(a_)).value();
    const double in_b = mean(leading_times(b_)).value();
    if (!exceeds(in_b - in_a - *margin, in_a)) return;
    fail(fmt::format("B is slower by more than {} in the first {}, which both ran: {} -> {}",
                     gate_.allowed(), count_of(std::round(shared), "step"),
                     format_time(to_nanos(in_a)), format_time(to_nanos(in_b))));
  }

  void check_step_source() {
    const Coverage& a = a_.coverage;
    const Coverage& b = b_.coverage;
    if (a.is_trace && !b.is_trace) {
      add_caveat("A's steps are those of a trace, which the profiler slows");
    }
    if (!a.is_trace || !b.is_trace) {
      if (a.is_inferred || b.is_inferred) add_caveat("the trace's steps are guessed from its work");
      return;
    }
    if (b.is_host_only && !a.is_host_only) {
      fail("B's trace has no device work, so its steps time the host alone");
    }
    if (a_.kinds->serves != b_.kinds->serves && !a.is_inferred && !b.is_inferred) {
      fail("only one run's steps are a server's, so the two do not time the same thing");
    }
    if (a.marker != b.marker) {
      fail("A and B were read with different --step, so their steps differ");
    }
    if (!a.is_inferred && !b.is_inferred) return;
    // A model's passes are the same steps however they are found, and their mix sets their
    // launches.
    const bool are_passes = judgement_.kinds && judgement_.kinds->serves;
    if (!are_passes &&
        (a.is_inferred != b.is_inferred || b.launches < kMinShareOfLaunches * a.launches)) {
      const char* side = b.is_inferred ? "B" : "A";
      fail(
          fmt::format("{}'s steps are not marked, and were guessed, so they may not be the "
                      "same as the other's; mark them, or name them with --step",
                      side));
      return;
    }
    add_caveat("the steps are not marked, and were guessed from the work");
  }

  void check_extent() {
    const Coverage& a = a_.coverage;
    const Coverage& b = b_.coverage;
    const bool is_other_job = a.devices > 0 && b.devices > 0 && a.devices != b.devices;
    if (b.ranks < a.ranks && !is_other_job) {
      fail(fmt::format("B has the steps of {}, and A those of {}", count_of(b.ranks, "rank"),
                       a.ranks));
    }
    const std::string counts =
        fmt::format("{}, where A has {}", count_of(std::round(b.steps()), "step"),
                    format_number(std::round(a.steps())));
    // Where both end so, as at a time limit, B has only to get as far.
    if (!b.last_error.empty() && (a.last_error.empty() || has_fewer_steps())) {
      fail("B crashed after " + counts + ": " + shorten(printable(b.last_error), 100));
    } else if (b.steps() < a.steps() / 2 && b_.samples.size() < 2) {
      fail("B has only " + counts + ", and one step shows no noise");
    } else if (b.steps() < kMinShareOfSteps * a.steps()) {
      add_caveat("B has only " + counts);
    }
    check_early_end();
  }

  /// A mean count of steps hides the one rank or repeat that died.
  void check_early_end() {
    const auto [fewest_in_a, most_in_a] = std::ranges::minmax(a_.coverage.steps_by_rank);
    const auto [fewest, most] = std::ranges::minmax(b_.coverage.steps_by_rank);
    if (most - fewest <= 1 || fewest / most >= kMinShareOfSteps * fewest_in_a / most_in_a) return;
    fail(fmt::format("a {} of B ended after {}, where another has {}",
                     b_.repeats > 0 ? "repeat" : "rank", count_of(fewest, "step"),
                     format_number(most)));
  }

  void check_what_is_timed() {
    if (!gate_.passed()) return;
    if (a_.point_stride != b_.point_stride) {
      fail("A's times and B's may be for different numbers of steps");
    } else if (has_more_warmup(a_, b_)) {
      fail(
          "A's mean is over its whole run, and may hold more warm-up than B's, which would hide a "
          "slowdown; compare runs of equal length, or logs that time their steps");
    } else if (a_.is_whole_run || b_.is_whole_run) {
      add_caveat("a mean over a whole run shows neither its noise nor its warm-up");
    }
  }

  /// A step that does less in the same time is slower. But fewer FLOPs in a trace may be a gain, or
  /// just kernels of unknown cost, so they fail no gate.
  void check_less_work(double work) {
    if (work >= 1) return;
    if (a_.coverage.is_trace && b_.coverage.is_trace) {
      add_caveat("a step of B does only " + format_percent(work) + " of A's matrix work");
      return;
    }
    if (!gate_.passed()) return;
    const std::string text = "a step of B does only " + format_percent(work) + " of A's work";
    if (judgement_.ratio().value_or(0) > work * (1 + gate_.limit)) {
      fail(text + ", so for the same work it is slower by more than " + gate_.allowed());
    } else {
      add_caveat(text);
    }
  }

  void check_warning(const WarningRule& rule) {
    const Warning* in_a = warning_of(a_, rule.code);
    const Warning* in_b = warning_of(b_, rule.code);
    bool fails = in_b != nullptr;
    switch (rule.fails_if) {
      case FailsIf::kEitherHasIt: fails = fails || in_a != nullptr; break;
      case FailsIf::kOnlyBHasIt: fails = fails && in_a == nullptr; break;
      case FailsIf::kOnlyAHasIt: fails = in_a != nullptr && in_b == nullptr; break;
      case FailsIf::kBHasFewerSteps: fails = fails && has_fewer_steps(); break;
    }
    const Warning* shown = in_b != nullptr ? in_b : in_a;
    if (fails) {
      fail("the means cannot be trusted: " + shown->message);
    } else if (in_b != nullptr) {
      add_caveat(fmt::format("B has the warning {}", rule.code));
    }
  }

  const Timing& a_;
  const Timing& b_;
  const VerdictOptions& options_;
  const Judgement& judgement_;
  Gate gate_;
};

}  // namespace

Gate check_steps(const Run& a, const Run& b, const VerdictOptions& options, double limit) {
  const JudgedSteps steps(a, b, options);
  return StepGate(steps, options, limit).run(work_ratio(a, b).value_or(1));
}

}  // namespace laptime
