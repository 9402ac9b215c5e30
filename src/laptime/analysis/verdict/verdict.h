// The verdict: whether B is slower than A. Every command that says so asks this file.
//
// `decide` is the rule. A change under the threshold is "same". A larger one is "slower" or
// "faster" if its 95% interval leaves out zero, and "unsure" if not. `judge` applies the rule to
// two means. For steps, it then turns the verdict to "unsure" wherever a mean may not be what it
// seems: there are no whole steps, or the steps that were left out would overturn it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "laptime/analysis/verdict/left_out.h"
#include "laptime/analysis/verdict/timing.h"
#include "laptime/model/run.h"

namespace laptime {

enum class Verdict : std::uint8_t { kSame, kSlower, kFaster, kUnsure };

template <>
inline constexpr std::array kNames<Verdict>{"same", "slower", "faster", "unsure"};

constexpr bool is_change(Verdict verdict) {
  return verdict == Verdict::kSlower || verdict == Verdict::kFaster;
}

/// Steps within one process understate the noise between processes, which is about this much.
constexpr double kDefaultThreshold = 0.03;

/// What sentences call the two runs.
struct SideNames {
  std::string a = "A";
  std::string b = "B";
};

struct VerdictOptions {
  double threshold = kDefaultThreshold;  ///< Of the shorter time.
  bool whole = false;                    ///< A capture without steps is one unit of work.
};

/// A change in time from A to B. All members are in one unit.
struct TimeChange {
  double size = 0;
  std::optional<double> margin;  ///< Half the width of its interval, if the noise is known.
  double threshold = 0;
  double resolution = 0;  ///< The times were rounded to this.
};

Verdict decide(const TimeChange& change);

struct KindComparison;

/// The verdict on two runs' steps, and what it rests on.
struct Judgement {
  Verdict verdict = Verdict::kUnsure;
  Nanos a{};  ///< The steps that it is on. With `kinds`, they need not be the runs' mean steps.
  Nanos b{};
  std::optional<Interval> interval;  ///< 95%, for `b - a`; it needs two steps on each side.
  bool arbitrary_cuts = false;       ///< A side has no steps, so its length may mean nothing.
  bool damaged = false;              ///< A side has no whole step.
  bool is_noisy = false;             ///< The change is not small, but may be none.
  bool is_noise_of_host = false;     ///< It is, and only in idle time, so the verdict is "same".
  bool is_speed_of_host = false;     ///< The program is the same, and the host's speed is not.
  // These are as in VerdictByParts. With either, the verdict is unsure.
  std::optional<Nanos> hidden_work;
  std::optional<Nanos> on_equal_hosts;
  /// The change that is expected without the profiler, where that is why the verdict is unsure.
  std::optional<Nanos> without_profiler;
  HiddenTime hidden;
  /// The change with the steps that were left out, where that is why the verdict is unsure.
  std::optional<Nanos> with_left_out;
  std::array<std::size_t, 2> repeats{};  ///< As in each side's Timing.

  /// Null unless the runs were compared kind against kind.
  std::shared_ptr<const KindComparison> kinds;
  std::array<Nanos, 2> shifts{};  ///< What `a` and `b` have beyond the runs' mean steps.
  bool lacks_like_steps =
      false;  ///< Too little of a server's time is in kinds that both runs have.

  [[nodiscard]] Nanos delta() const { return b - a; }
  [[nodiscard]] Nanos mean_a() const { return a - shifts[0]; }
  [[nodiscard]] Nanos mean_b() const { return b - shifts[1]; }
  [[nodiscard]] Nanos mean_delta() const { return mean_b() - mean_a(); }
  /// Returns `b / a`, unless A took no time.
  [[nodiscard]] std::optional<double> ratio() const;
  /// Whether both times are of whole steps.
  [[nodiscard]] bool is_of_steps() const { return !arbitrary_cuts && !damaged; }
  /// Whether the interval is of repeated runs on both sides, and not of the steps within one.
  [[nodiscard]] bool is_between_processes() const { return repeats[0] > 0 && repeats[1] > 0; }
  /// Says what would narrow the interval.
  [[nodiscard]] std::string remedy() const;
};

Judgement judge(const Timing& a, const Timing& b, const VerdictOptions& options = {});
/// Judges like for like, and leaves `a` and `b` as they were judged.
Judgement judge_by_kind(Timing& a, Timing& b, const VerdictOptions& options);
Judgement judge(const Job& a, const Job& b, const VerdictOptions& options = {});

/// For runs of which only a mean time is known, and perhaps its error.
Verdict judge(const Figure& a, const Figure& b, const VerdictOptions& options);

}  // namespace laptime
