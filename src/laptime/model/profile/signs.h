// Signs: what a trace shows of why a piece of time was spent, beyond its operator and its reason.
#pragma once

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// A shorter stall may be an ordinary stretch of Python on a slow host.
constexpr Nanos kMinLongStall = 3ms;

enum class Sign : std::uint8_t {
  // On a stall: what the host was doing.
  kLoader,
  kCollector,
  kCheckpoint,
  kLogging,
  // On a stall: the host's thread was kept from running.
  kInterpreter,
  kDescheduled,
  // On a kernel.
  kPreempted,       ///< It took a time slice longer than it does in other steps.
  kBackground,      ///< A thread other than the loop's launched it, on a stream of its own.
  kFillsEmpty,      ///< It fills a tensor that was asked for empty.
  kBlockingLaunch,  ///< Its launch did not return until it had ended.
};

template <>
inline constexpr std::array kNames<Sign>{
    "loader",      "collector", "checkpoint", "logging",     "interpreter",
    "descheduled", "preempted", "background", "fills-empty", "blocking-launch"};

/// Returns whether a line of stalls is more than ordinary stretches of Python.
inline bool has_long_stalls(const Line& line) {
  return !line.signs.empty() || to_double(line.busy) >= to_double(kMinLongStall) * line.calls;
}

/// Returns the part of a line that bears the sign.
inline Tally with_sign(const Line& line, Sign sign) {
  const auto part = std::ranges::find(line.signs, name_of(sign), &Part::name);
  if (part == line.signs.end()) return {};
  return *part;
}

}  // namespace laptime
