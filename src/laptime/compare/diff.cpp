#include "laptime/compare/diff.h"

#include "laptime/base/units.h"
#include "laptime/explain/features.h"

namespace laptime {

namespace {

/// Fewer FLOPs may be a gain, or just kernels of unknown cost, so they fail no gate.
void note_less_work(const Job& a, const Job& b, Gate& gate) {
  constexpr double kLeastShareOfWork = 0.9;
  const double in_a = matrix_flops(a) * static_cast<double>(device_count(a));
  const double in_b = matrix_flops(b) * static_cast<double>(device_count(b));
  if (in_b == 0 || in_b >= kLeastShareOfWork * in_a) return;
  gate.caveats.push_back("a step of B does only " + format_percent(in_b / in_a) +
                         " of A's matrix work");
}

}  // namespace

Diff diff(const Job& a, const Job& b, const DiffOptions& options) {
  const Timing first = timing_of(a);
  const Timing second = timing_of(b);
  Diff result{a, b, options, judge(first, second, options.verdict),
              match_lines(a.ledger.lines, b.ledger.lines)};
  result.causes = find_causes(a, b, result.judgement, result.lines, options.names);
  result.comparability = comparability(a, b, options.names);
  if (const auto difference = left_out_difference(result.judgement, options.names)) {
    result.comparability.insert(result.comparability.begin(), *difference);
  }
  if (options.fail_above) {
    result.gate = check_gate(first, second, result.judgement, options.verdict, *options.fail_above);
    note_less_work(a, b, *result.gate);
  }
  result.warnings = a.profile.warnings;
  add_new(result.warnings, b.profile.warnings);
  const auto is_options = [](const Warning& warning) { return warning.code == "saved-options"; };
  if (a.profile.step_options != b.profile.step_options &&
      std::ranges::none_of(result.warnings, is_options)) {
    result.warnings.push_back({"saved-options", options.names.a + " and " + options.names.b +
                                                    " were read with different --step or --skip, "
                                                    "which a saved profile keeps"});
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
