// All that detectors know of a single run.
#pragma once

#include <functional>

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/explain/hypothesis.h"
#include "laptime/explain/thresholds.h"
#include "laptime/model/profile/signs.h"

namespace laptime {

using LineTest = std::function<bool(const Line&)>;
/// Gives the least that a line could take, in nanoseconds per step.
using LineFloor = std::function<double(const Line&)>;

struct RunFeatures {
  const Job& job;
  const Roofline& roofline;
  const Thresholds& thresholds;

  /// Claims the lines that are `wanted`, which are worth their time above `floor`.
  [[nodiscard]] Claims claim(const LineTest& wanted, const LineFloor& floor = {}) const;
  /// Claims the part of each line that bears the sign.
  [[nodiscard]] Claims claim(Sign sign) const;
  [[nodiscard]] Tally with_sign(Sign sign) const;
  /// Returns the least that a line would take at the roofline; 0 on an unknown device.
  [[nodiscard]] double roofline_floor(const Line& line) const;
  /// Returns the least that a matrix operation's arithmetic would take in `dtype`, or 0 if unknown.
  [[nodiscard]] double arithmetic_floor(const Line& line, std::string_view dtype) const;
};

}  // namespace laptime
