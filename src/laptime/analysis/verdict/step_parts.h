// The verdict on two traced loops by the parts of their steps.
//
// Under a profiler the host often sets the pace, and its speed differs from one process to the
// next. The device's times and the counts of launches repeat far better, so they say whether a
// change in the step is the program's.
#pragma once

#include "laptime/model/job.h"
#include "laptime/model/run.h"

namespace laptime {

enum class Verdict : std::uint8_t;

/// Times are in nanoseconds per step.
struct StepParts {
  double step = 0;
  double busy = 0;  ///< The device's work, without its waiting for other ranks.
  std::optional<double> busy_error;
  double gaps = 0;    ///< Idle time that goes with the host's speed.
  double stalls = 0;  ///< Idle time in long stalls that recur.
  double pauses = 0;  ///< Other idle time: a lone stall, compiling, allocating.
  double idle = 0;
  double launches = 0;
  double syncs = 0;
  double blocked = 0;      ///< The host's time in those.
  double with_signs = 0;   ///< Time that bears a sign of a switch, a named stall or contention.
  double collectives = 0;  ///< Their calls.
  const Ledger* ledger = nullptr;    ///< It points into the job.
  std::vector<std::string> machine;  ///< The names of its devices and hosts.
  std::map<std::string, Nanos> fixed_costs;
};

/// Returns nothing unless the job is one traced process on a device, with the host's calls.
std::optional<StepParts> step_parts(const Job& job);

/// Returns how many times as long B's host takes as A's for the same operators, if both have some.
std::optional<double> host_factor(const Job& a, const Job& b);

struct VerdictByParts {
  Verdict verdict;
  bool is_of_host = false;  ///< The program is the same, and only the host's speed differs.
  /// How much longer B's device works, where something hides that which need not recur: the gaps
  /// that a profiled host leaves, or a device that happened to run faster.
  std::optional<Nanos> hidden_work;
  /// B's step less A's on equally fast hosts, where a faster host hides a slower program.
  std::optional<Nanos> on_equal_hosts;
};

/// `by_time` is the verdict on the steps' times alone, and `threshold` is in nanoseconds.
VerdictByParts judge_parts(const StepParts& a, const StepParts& b, Verdict by_time,
                           double threshold);

}  // namespace laptime
