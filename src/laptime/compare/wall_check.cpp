#include "laptime/compare/wall_check.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {
namespace {

// Even the quickest process takes this much longer now and then.
constexpr Nanos kLeastHiddenSlowdown = 200ms;

bool is_longer_by(const StepStatistics& a, const StepStatistics& b, double limit) {
  return to_double(b.step) > to_double(a.step) * (1 + limit);
}

}  // namespace

bool is_indirectly_timed(const StepStatistics& stats) {
  return stats.log.is_whole_run || is_indirect_format(stats.log.format);
}

bool hides_slower_run(const StepsAndWall& a, const StepsAndWall& b, double limit) {
  return (is_indirectly_timed(a.steps) || is_indirectly_timed(b.steps)) &&
         b.wall.step - a.wall.step > kLeastHiddenSlowdown && is_longer_by(a.wall, b.wall, limit) &&
         !is_longer_by(a.steps, b.steps, limit);
}

std::string hidden_slowdown_text(const StepsAndWall& a, const StepsAndWall& b) {
  return fmt::format(
      "{} ran for {} and {} for {}, which their steps, of {} and {}, do not show; those come from "
      "a "
      "bar, wall times or a total, and may miss some of the work",
      a.wall.log.name, format_time(a.wall.step), b.wall.log.name, format_time(b.wall.step),
      format_time(a.steps.step), format_time(b.steps.step));
}

}  // namespace laptime
