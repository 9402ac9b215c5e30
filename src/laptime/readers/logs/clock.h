// Steps from a clock that a log reads out: a running total, timestamps or a progress bar's time.
#pragma once

#include <span>

#include "laptime/model/steps/log.h"

namespace laptime::logs {

/// What a clock showed once `step.number` was done. The step has that line's figures, and no time.
struct ClockReading {
  LoggedStep step;
  double seconds = 0;
};

struct Timestamp {
  double seconds = 0;  ///< Since 1970, in the log's time zone.
  bool has_fraction = false;
};

/// The logger's own is nearest to the message; a collector may have put another before it.
std::optional<Timestamp> last_timestamp(std::string_view prefix);

/// The seconds in "02:03" or "1:02:03".
std::optional<double> parse_elapsed(std::string_view text);

/// The value of a number's last digit: 0.01 for "3.25".
double last_digit_of(std::string_view number);

/// Gives `rank` a step for each interval between readings, as a mean over the steps in it. The
/// clock advances by `tick` seconds, so intervals are joined until each spans many ticks.
///
/// Of several readings at one step, the first counts. Where the step or the clock goes back, the
/// run has restarted; but a clock that is reset after a few steps marks those as warm-up.
void add_clocked_steps(std::vector<ClockReading> readings, double tick, int rank, StepLog& log);

}  // namespace laptime::logs
