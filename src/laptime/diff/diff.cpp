#include "laptime/diff/diff.h"

namespace laptime {

Diff diff(const Job& a, const Job& b, const DiffOptions& options) {
  Diff result{a, b, options, judge(a, b, options.verdict),
              match_lines(a.ledger.lines, b.ledger.lines)};
  if (options.fail_above) result.gate = check_gate(result.judgement, *options.fail_above);
  result.warnings = a.profile.warnings;
  for (const Warning& warning : b.profile.warnings) {
    if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
  }
  if (a.host_only() != b.host_only()) {
    result.warnings.push_back(
        {"host-against-device", (a.host_only() ? a : b).name +
                                    ": has no device work, so its lines are host time and the "
                                    "other's are device time; only the step times compare"});
  }
  return result;
}

}  // namespace laptime
