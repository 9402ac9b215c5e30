// The cause `shape`: nearly the same work, at dimensions that suit the hardware worse.
#include <fmt/format.h>

#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// Returns whether one operation's dimensions changed in a way that its work does not account for.
bool is_reshaped(const Attribution& diff, const LineGroup& group) {
  if (!group.two_sided() || group.same_shapes()) return false;
  if (group.a.key.operation != group.b.key.operation) return false;
  // Other work counts only if the rule `workload` has claimed its part, and left the rest.
  const auto [a, b] = amounts_of_work(group);
  const bool is_partly_claimed = diff.unclaimed(group) != group.delta();
  if (!is_near(a, b, kNearlySameWorkTolerance) && !is_partly_claimed) return false;
  const std::optional<DimensionChange> dimension = main_dimension_change({&group});
  if (!dimension) return false;
  // On other hardware the kernels would differ anyway, so only alignment is evidence.
  return diff.same_devices() || dimension->alignment_differs();
}

/// `slow_size` is the dimension's size in the slower run.
void describe_dimension(Cause& cause, const DimensionChange& dimension, std::int64_t slow_size) {
  constexpr std::int64_t kTileSize = 128;  // a GEMM kernel's usual tile, along one dimension
  cause.summary = fmt::format("A dimension went from {} to {}", dimension.a, dimension.b);
  if (dimension.alignment_differs() && slow_size % dimension.alignment != 0) {
    cause.summary += fmt::format("; {} is not a multiple of {}", slow_size, dimension.alignment);
    cause.advice = padding_advice(slow_size);
    return;
  }
  cause.summary += fmt::format(", and {} suits the kernels worse", slow_size);
  if (slow_size % kTileSize == 0) {
    cause.advice = "It fills whole tiles already, so tune the kernels for this size.";
  } else {
    cause.advice = fmt::format(
        "Try a nearby size that fills whole tiles, such as a multiple of {}.", kTileSize);
  }
}

}  // namespace

void shape(Attribution& diff) {
  // Where small pieces cost more in idle time than in kernels, they are left to `launch_bound`.
  const Nanos cost_in_kernels = diff.combine(diff.operations(is_split_differently)).delta();
  const bool with_pieces = abs(cost_in_kernels) >= abs(diff.unclaimed(diff.launch_gaps()));
  const LineGroups groups = diff.operations([&](const LineGroup& group) {
    if (is_split_differently(group)) return with_pieces;
    return is_reshaped(diff, group);
  });
  const std::optional<DimensionChange> dimension = main_dimension_change(groups);
  if (!dimension) return;

  const LineGroup all = diff.combine(groups);
  Cause& cause = diff.add_cause(CauseKind::kShape, "", all);
  if (is_split_differently(*groups[0])) {
    cause.summary = fmt::format("{} does the same work in smaller pieces: {} calls per step",
                                diff.name(all.b.calls > all.a.calls),
                                count_change_text(all.a.calls, all.b.calls));
    cause.advice = "Use larger chunks or batches.";
  } else {
    const bool b_slower = diff.unclaimed(all) > 0ns;
    describe_dimension(cause, *dimension, b_slower ? dimension->b : dimension->a);
  }
  cause.evidence = evidence_of(groups);
  cause.insert_after_first_evidence(kernels_evidence(*groups[0], diff.names));
  diff.claim(cause, all);
}

}  // namespace laptime::rules
