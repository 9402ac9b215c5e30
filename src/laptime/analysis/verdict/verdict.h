// Whether B is slower than A.
#pragma once

#include <optional>
#include <string>

#include "laptime/analysis/verdict/left_out.h"
#include "laptime/model/job.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {

enum class Verdict : std::uint8_t { kSame, kSlower, kFaster, kUnsure };

template <>
inline constexpr std::array kNames<Verdict>{"same", "slower", "faster", "unsure"};

/// What sentences call the two runs.
struct SideNames {
  std::string a = "A";
  std::string b = "B";
};

struct VerdictOptions {
  /// Of the shorter step. Steps within one process understate the noise between processes.
  double threshold = 0.03;
  bool whole = false;  ///< A capture without steps is one unit of work.
};

struct Judgement {
  Verdict verdict = Verdict::kUnsure;
  Nanos a{};
  Nanos b{};
  std::optional<Interval> interval;  ///< 95%, for `b - a`; it needs two steps on each side.
  bool arbitrary_cuts = false;       ///< A side has no steps, so its length may mean nothing.
  bool damaged = false;              ///< A side has no whole step.
  bool is_noisy = false;             ///< The change is not small, but may be none.
  HiddenTime hidden;
  /// The change with the steps that were left out, where that is why the verdict is unsure.
  std::optional<Nanos> with_left_out;
  std::array<std::size_t, 2> repeats{};  ///< As in each side's Timing.

  [[nodiscard]] Nanos delta() const { return b - a; }
  /// `b / a`, unless A took no time.
  [[nodiscard]] std::optional<double> ratio() const;
  /// What would narrow the interval.
  [[nodiscard]] std::string remedy() const;
};

/// What a verdict needs to know of one run.
struct Timing {
  Nanos step{};
  std::vector<double> samples;
  bool has_steps = true;
  bool doubtful = false;
  Nanos resolution{};              ///< Of the samples, if they were rounded.
  std::size_t repeats = 0;         ///< Not 0 if the samples are of processes, and not of steps.
  std::vector<double> step_times;  ///< The counted ones, in order; of one repeat.
  Coverage coverage;
  Warnings warnings;
};

Timing timing_of(const Job& job);
Timing timing_of(const StepStatistics& steps);

Judgement judge(const Timing& a, const Timing& b, const VerdictOptions& options = {});
Judgement judge(const Job& a, const Job& b, const VerdictOptions& options = {});

}  // namespace laptime
