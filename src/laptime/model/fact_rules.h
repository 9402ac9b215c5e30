// How each fact is compared: the one table of tolerances, and of what a difference does.
//
// Most facts need no rule of their own, since their role decides. Runs that differ in their work
// get no speed-up, and any other difference stands beside the figures.
#pragma once

#include <string_view>

#include "laptime/model/difference.h"

namespace laptime {

struct FactRule {
  std::string_view name;
  /// Two sizes are the same if they differ by no more than this share of the larger.
  double tolerance = 0;
  Severity severity = Severity::kInfo;  ///< Of a difference between two traces or logs.
  std::string_view effect;              ///< What that difference does to their comparison.
  std::string_view recorded;            ///< For an option of the profiler: what it adds to a trace.
};

/// A fact that is not in the table gets the defaults.
FactRule rule_for(std::string_view name);

}  // namespace laptime
