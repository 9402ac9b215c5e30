// `shape`: nearly the same work, at dimensions that suit the hardware worse.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {

bool is_split(const Group& group) {
  const auto [a, b] = amounts_of_work(group);
  return group.two_sided() && !is_near(group.a.calls, group.b.calls, 0.3) &&
         is_near(a, b, kNearlySameWork) && !group.a.key.operation.empty() &&
         group.a.key.operation == group.b.key.operation;
}

void shape(Case& c) {
  constexpr std::int64_t kTile = 128;
  // Where small pieces cost more in idle time than in kernels, the cause is launch-bound.
  const Nanos in_pieces = c.combine(c.operations(is_split)).delta();
  const bool pieces_matter = abs(in_pieces) >= abs(c.open(c.launch_gaps()));
  const Groups groups = c.operations([&](const Group& g) {
    if (is_split(g)) return pieces_matter;
    const auto dimension =
        g.two_sided() && !g.same_shapes() ? main_dimension_change({&g}) : std::nullopt;
    const auto [a, b] = amounts_of_work(g);
    if (!is_near(a, b, kNearlySameWork) && c.open(g) == g.delta()) return false;  // other work
    // On other hardware the kernels would differ anyway, so only alignment is evidence.
    return dimension && g.a.key.operation == g.b.key.operation &&
           (c.same_devices() || dimension->alignment_differs());
  });
  const auto dimension = main_dimension_change(groups);
  if (!dimension) return;
  const Group all = c.combine(groups);
  const bool b_slower = c.open(all) > 0ns;
  const std::int64_t bad = b_slower ? dimension->b : dimension->a;
  Cause& cause =
      c.add(CauseKind::kShape,
            fmt::format("A dimension went from {} to {}", dimension->a, dimension->b), all);
  if (is_split(*groups[0])) {
    cause.summary = fmt::format("{} does the same work in smaller pieces: {} -> {} calls per step",
                                all.b.calls > all.a.calls ? c.names.b : c.names.a,
                                format_number(all.a.calls), format_number(all.b.calls));
    cause.advice = "Use larger chunks or batches.";
  } else if (dimension->alignment_differs() && bad % dimension->alignment != 0) {
    cause.summary += fmt::format("; {} is not a multiple of {}", bad, dimension->alignment);
    cause.advice = padding_advice(bad);
  } else {
    cause.summary += fmt::format(", and {} suits the kernels worse", bad);
    cause.advice =
        bad % kTile == 0
            ? "It fills whole tiles already, so tune the kernels for this size."
            : fmt::format("Try a nearby size that fills whole tiles, such as a multiple of {}.",
                          kTile);
  }
  cause.evidence = evidence_of(groups);
  const std::vector<Evidence> kernels = kernels_evidence(*groups[0], c.names);
  cause.evidence.insert(cause.evidence.begin() + (cause.evidence.empty() ? 0 : 1), kernels.begin(),
                        kernels.end());
  c.claim(cause, all);
}

}  // namespace laptime::rules
