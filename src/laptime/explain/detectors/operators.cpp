// Other operators do the same job. Forms of attention and of the optimizer are recognised as such.
// Beyond those, it looks for operators that only one run has, and that take the place of others.
#include <set>

#include "laptime/base/text.h"
#include "laptime/explain/detectors/detectors.h"
#include "laptime/explain/features/lines.h"

namespace laptime::detectors {
namespace {

/// Returns whether the runs make other calls here, and not just the same work in other pieces.
bool has_other_calls(const Group& group) {
  if (group.is_bare) return !group.same_calls || group.own_time.a + group.own_time.b > 0ns;
  return !group.is_split && (!group.same_calls || !group.same_operation());
}

/// Returns whether each call of one operation became a call of another.
bool is_one_for_one(const Group* group) {
  return !group->is_bare && group->two_sided() && group->same_calls &&
         !group->a.key.operation.empty() && !group->b.key.operation.empty() &&
         !group->same_operation();
}

/// Returns whether the operators that only one run has could stand for what the other has more of:
/// its own operators, or more calls of one that both have.
bool is_replacement(const Groups& groups, const Thresholds& thresholds) {
  Sides<Nanos> own;
  for (const Group* group : groups) own = {own.a + group->own_time.a, own.b + group->own_time.b};
  Sides<Nanos> extra = own;
  for (const Group* group : groups) {
    if (group->move != DataMove::kNone) continue;
    if (group->a.calls > group->b.calls) extra.a = std::max(extra.a, -group->delta());
    if (group->b.calls > group->a.calls) extra.b = std::max(extra.b, group->delta());
  }
  const auto could_replace = [&](Nanos x, Nanos y) {
    return x > 0ns && factor_between(x, y) < thresholds.max_replacement_factor;
  };
  return std::ranges::any_of(groups, is_one_for_one) || could_replace(own.a, extra.b) ||
         could_replace(own.b, extra.a);
}

/// Two unrelated programs differ in their operators too. One job that is done in two ways has
/// similar FLOPs, or at least a matrix operation of the same shape.
bool do_the_same_job(const DiffFeatures& diff) {
  const double flops_a = needed_flops(diff.a);
  const double flops_b = needed_flops(diff.b);
  return flops_a == 0 || flops_b == 0 ||
         is_near(flops_a, flops_b, diff.thresholds.same_job_tolerance) ||
         std::ranges::any_of(diff.groups, [](const Group& group) {
           return group.same_shapes() && is_matrix(group.category());
         });
}

/// Returns whether one run has a category of matrix work, or an operation of it, that the other
/// lacks. As many kernels under other names are a library's choice, and no other algorithm.
bool has_own_matrix_work(const Group& group) {
  return is_matrix(group.category()) && group.own_time.a + group.own_time.b > 0ns &&
         !(group.is_bare && group.two_sided());
}

/// Returns the model's groups that would be part of a replacement.
Groups changed_operators(const DiffFeatures& diff) {
  const bool types_changed = std::ranges::any_of(diff.groups, &Group::has_other_type);
  const auto has_changed = [&](const Group& group) {
    if (group.purpose != Purpose::kModel && group.purpose != Purpose::kNanCheck) return false;
    if (types_changed && (group.move == DataMove::kCast || (group.is_bare && group.type))) {
      return false;
    }
    // Vendors' kernels have other names whatever they do.
    if (group.is_bare && !diff.same_devices) return false;
    return has_other_calls(group) || group.inner_operators_differ;
  };
  // Matrix work is part of the replacement only where one kind of it stands in for another.
  const bool with_matrices = std::ranges::any_of(diff.groups, [&](const Group& group) {
    return has_changed(group) && has_own_matrix_work(group);
  });
  // Where the same products run more often, so does the work between them.
  const Sides<double> products = calls_of(diff.where(
      [](const Group& group) { return is_matrix(group.category()) && group.same_shapes(); }));
  const bool repeats_products =
      !with_matrices && !is_near(products.a, products.b, diff.thresholds.similar_count_tolerance);
  return diff.where([&](const Group& group) {
    if (!has_changed(group)) return false;
    if (repeats_products && group.same_shapes() &&
        (group.b.calls > group.a.calls) == (products.b > products.a)) {
      return false;
    }
    if (!is_matrix(group.category()) || group.inner_operators_differ) return true;
    return with_matrices && !(group.is_bare && group.same_calls);
  });
}

bool has_compiled_kernels(const Job& job) {
  return std::ranges::any_of(job.ledger.lines, [](const Line& line) {
    return top_part_name(line.kernels).starts_with("triton_");
  });
}

double compiled_regions(const Job& job) {
  return job.profile.ranks.front().host.compiled_regions;
}

/// Returns "fused", "foreach", or "" for one operator at a time.
std::string optimiser_kind(const Line& optimiser) {
  for (const char* kind : {"fused", "foreach"}) {
    if (contains(top_part_name(optimiser.operators), kind)) return kind;
  }
  return "";
}

/// Without recorded inputs, a mask of booleans shows by the `where` that turns it into a bias.
bool is_masked(const Line& line) {
  return contains(line.key.variant, "masked") ||
         (line.key.category == Category::kAttention && line.key.shapes.empty() &&
          !is_unfused_attention(line) &&
          std::ranges::count(line.operators, "aten::where", &Part::name) > 0);
}

/// Returns the classes that PyTorch's annotations, such as "Optimizer.step#AdamW.step", name.
std::string optimiser_names(const Job& job) {
  std::set<std::string> names;
  for (const Line& line : job.ledger.lines) {
    for (std::string_view name : line.key.scope) {
      if (consume(name, "Optimizer.step#")) names.emplace(name.substr(0, name.find('.')));
    }
  }
  return list_in_words({names.begin(), names.end()}, names.size());
}

}  // namespace

Hypotheses attention_form(const DiffFeatures& diff) {
  Hypotheses found;
  // Inputs in fp32 rule the fused kernels out, but unfused attention also computes in fp32 whatever
  // it is given. Without recorded types, the other operations tell which it is.
  const bool model_has_other_type = std::ranges::any_of(diff.groups, [](const Group& group) {
    return group.has_other_type() && group.category() != Category::kAttention;
  });
  const Groups unfused = diff.where([&](const Group& group) {
    const bool is_retyped = group.has_other_type() && (group.has_shapes || model_has_other_type);
    return group.two_sided() && !is_retyped &&
           is_unfused_attention(group.a) != is_unfused_attention(group.b);
  });
  if (!unfused.empty()) {
    const LineGroup all = diff.combine(unfused);
    found.push_back({.pattern = Pattern::kUnfusedAttention,
                     .claims = diff.claim(unfused),
                     .seen = {.in_b = is_unfused_attention(unfused[0]->b),
                              .count = {kernel_calls(all.a) / all.a.calls,
                                        kernel_calls(all.b) / all.b.calls}}});
  }
  // A mask that is given as a tensor does the job of is_causal, but no block of it can be skipped.
  const Groups masked = diff.where([&](const Group& group) {
    const Shapes& a = group.a.key.shapes;
    const Shapes& b = group.b.key.shapes;
    const bool same_queries = a.empty() || b.empty() ? a == b : a[0] == b[0];
    return group.two_sided() && group.same_calls && !group.type && same_queries &&
           is_masked(group.a) != is_masked(group.b);
  });
  if (!masked.empty()) {
    found.push_back({.pattern = Pattern::kMaskedAttention,
                     .claims = diff.claim(masked),
                     .seen = {.in_b = is_masked(masked[0]->b)}});
  }
  return found;
}

Hypotheses other_optimiser(const DiffFeatures& diff) {
  const Sides<std::string> names{optimiser_names(diff.a), optimiser_names(diff.b)};
  if (names.a.empty() || names.b.empty() || names.a == names.b) return {};
  const LineGroup all =
      diff.select([](const Line& line) { return line.key.phase == Phase::kOptimiser; });
  return {{.pattern = Pattern::kOtherOptimiser,
           .claims = diff.claim(all),
           .seen = {.count = {kernel_calls(all.a), kernel_calls(all.b)}, .value = names}}};
}

Hypotheses optimiser_form(const DiffFeatures& diff) {
  const Groups groups =
      diff.where([](const Group& group) { return group.purpose == Purpose::kOptimiser; });
  const LineGroup all = diff.combine(groups);
  if (!all.two_sided()) return {};
  const Sides<double> kernels{kernel_calls(all.a), kernel_calls(all.b)};
  const Sides<std::string> kinds{optimiser_kind(all.a), optimiser_kind(all.b)};
  Hypothesis other{.pattern = Pattern::kOptimiserOperators, .claims = diff.claim(groups)};
  const bool in_b = kernels.b > kernels.a;
  if (kinds.a != kinds.b && !kinds.of(!in_b).empty() &&
      factor_between(kernels.a, kernels.b) >= diff.thresholds.min_unfused_factor) {
    other.pattern = Pattern::kUnfusedOptimiser;
    other.seen = {.in_b = in_b, .subject = kinds.of(!in_b)};
  } else if (!is_replacement(groups, diff.thresholds)) {
    return {};
  }
  return {other};
}

Hypotheses replaced_operators(const DiffFeatures& diff) {
  const Groups groups = changed_operators(diff);
  Hypothesis replaced{.pattern = Pattern::kReplacedOperators,
                      .strength = Confidence::kMedium,
                      .claims = diff.claim(groups)};
  if (!diff.minor_copies.same_calls) replaced.side_effects = diff.claim(diff.minor_copies);
  const Sides<double> regions{compiled_regions(diff.a), compiled_regions(diff.b)};
  const Sides<bool> compiled{has_compiled_kernels(diff.a), has_compiled_kernels(diff.b)};
  const Sides<double> products =
      calls_of(diff.where([](const Group& group) { return is_matrix(group.category()); }));
  if (regions.a > 0 && regions.b > 0 && std::abs(regions.b - regions.a) >= 1 &&
      is_near(products.a, products.b, diff.thresholds.similar_count_tolerance)) {
    replaced.pattern = Pattern::kGraphBreak;
    replaced.strength = Confidence::kHigh;
    replaced.seen = {.in_b = regions.b > regions.a, .count = regions};
    // Each region costs the host its guards and its call.
    replaced.gaps = all_gaps(diff, regions.b > regions.a ? 1ns : -1ns);
    return {replaced};
  }
  if (!is_replacement(groups, diff.thresholds) || !do_the_same_job(diff)) return {};
  if (compiled.a != compiled.b) {
    replaced.pattern = Pattern::kEager;
    replaced.strength = Confidence::kHigh;
    replaced.seen.in_b = compiled.a;
    return {replaced};
  }
  const Sides<bool> fuses_attention{has_fused_attention(diff.a), has_fused_attention(diff.b)};
  if (fuses_attention.a != fuses_attention.b && std::ranges::any_of(groups, [](const Group* group) {
        return group->category() == Category::kAttention && !group->two_sided();
      })) {
    replaced.pattern = Pattern::kAttentionByHand;
    replaced.seen.in_b = fuses_attention.a;
  }
  return {replaced};
}

}  // namespace laptime::detectors
