// Memory copies that no compute hides.
#include <set>

#include "laptime/explain/detectors/detectors.h"
#include "laptime/explain/features/slow_shapes.h"

namespace laptime::detectors {
namespace {

/// Returns how many more of the `wanted` bulk copies the slower run makes in a step.
double more_copies(const LineGroup& copies, const LineTest& wanted) {
  double more = 0;
  for (const Line* line : copies.slower_lines()) more += wanted(*line) ? line->calls : 0;
  for (const Line* line : copies.faster_lines()) more -= wanted(*line) ? line->calls : 0;
  return more;
}

/// Returns what the slower run keeps on the host, and fetches in each step. It is empty if its
/// copies may be of its data.
std::string offloaded(const DiffFeatures& diff) {
  const LineGroup& copies = diff.bulk_copies;
  const double enough = diff.thresholds.min_offloaded_tensors;
  const std::set<double> weights = weight_sizes(diff.slower_job(copies.delta()).ledger);
  const auto uploads_weight = [&](const Line& line) {
    return line.key.operation == "memcpy_h2d" && weights.contains(line.cost.bytes.value_or(0));
  };
  if (more_copies(copies, uploads_weight) >= enough) return "weights";

  std::set<Shapes> downloaded;
  for (const Line* line : copies.slower_lines()) {
    if (line->key.operation == "memcpy_d2h") downloaded.insert(line->key.shapes);
  }
  const auto comes_back = [&](const Line& line) {
    return line.key.operation == "memcpy_h2d" && downloaded.contains(line.key.shapes);
  };
  return more_copies(copies, comes_back) >= enough ? "tensors" : "";
}

Hypothesis bulk_copies(const DiffFeatures& diff) {
  const LineGroup& copies = diff.bulk_copies;
  const Nanos delta = copies.delta();
  Hypothesis bulk{.pattern = Pattern::kCopy, .claims = diff.claim(copies)};
  // A copy that blocks the host also drains the device's queue. A trifling one is no evidence of
  // that.
  if (!diff.syncs.same_calls &&
      abs(delta) >= fraction_of(abs(diff.gaps.delta()), diff.thresholds.min_sure_cause_share)) {
    bulk.gaps = all_gaps(diff, delta);
    if (same_sign(diff.syncs.delta(), delta)) bulk.gaps.expected = diff.syncs.delta();
  }
  bulk.seen.subject = offloaded(diff);
  if (!bulk.seen.subject.empty()) {
    bulk.pattern = Pattern::kOffloading;
    // Each tensor is allocated anew, and its kernels find the caches cold.
    bulk.side_effects = if_side_effect(
        diff, diff.where([](const Group& group) { return group.same_calls; }), delta);
    append(bulk.claims, diff.claim(diff.allocating));
    append(bulk.claims, diff.claim(diff.small_copies));
  } else if (is_near(copies.a.busy, copies.b.busy, diff.thresholds.same_copies_tolerance)) {
    const bool was_hidden = is_most_of(copies.faster().busy - copies.faster().time, delta) &&
                            !is_most_of(copies.b.busy - copies.a.busy, delta);
    if (was_hidden) bulk.pattern = Pattern::kLostOverlap;
    if (!was_hidden) bulk.strength = Confidence::kLow;
  }
  return bulk;
}

}  // namespace

Hypotheses copies(const DiffFeatures& diff) {
  Hypothesis small{.pattern = Pattern::kSmallCopies,
                   .strength = Confidence::kMedium,
                   .claims = diff.claim(diff.small_copies)};
  append(small.claims, diff.claim(diff.minor_copies));
  if (diff.bulk_copies.delta() == 0ns) return {small};
  return {small, bulk_copies(diff)};
}

}  // namespace laptime::detectors
