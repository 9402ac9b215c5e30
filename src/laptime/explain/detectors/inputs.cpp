// The same operations on inputs of another type, layout or size. Without recorded inputs, the
// kernels' names can still tell.
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/explain/detectors/detectors.h"

namespace laptime::detectors {
namespace {

Groups moves(const DiffFeatures& diff, DataMove move) {
  return diff.where([&](const Group& group) { return group.move == move && !group.same_calls; });
}

/// Returns the layouts of the inputs that `line` has in the most calls more than `other` does.
std::string most_gained_layouts(const Line& line, const Line& other) {
  const auto more_calls = [&](const Part& layouts) {
    const auto in_other = std::ranges::find(other.layouts, layouts.name, &Part::name);
    if (in_other == other.layouts.end()) return layouts.calls;
    return layouts.calls - in_other->calls;
  };
  return std::ranges::max_element(line.layouts, {}, more_calls)->name;
}

/// Returns the layout in A and in B of the first input that changed: "channels-last", "contiguous".
Sides<std::string> changed_layout(const LineGroup& group) {
  const std::string a = most_gained_layouts(group.a, group.b);
  const std::string b = most_gained_layouts(group.b, group.a);
  const std::vector<std::string_view> inputs_a = split(a, ',');
  const std::vector<std::string_view> inputs_b = split(b, ',');
  const auto [in_a, in_b] = std::ranges::mismatch(inputs_a, inputs_b);
  if (in_a == inputs_a.end() || in_b == inputs_b.end()) return {a, b};
  return {std::string(trim(*in_a)), std::string(trim(*in_b))};
}

/// The kernels for one layout may clear a little memory of their own first.
bool is_library_fill(const Group& group) {
  return group.slower().key.operation == "fill" && !group.same_calls && !group.is_long;
}

bool converts_layout(std::string_view kernel) {
  return contains_any(kernel, {"nchwToNhwc", "nhwcToNchw", "batched_transpose"});
}

bool is_for_channels_last(std::string_view kernel) {
  return contains_any(kernel, {"channels_last", "nhwc", "Nhwc", "NHWC"});
}

/// Convolutions run with their channels last, so on other tensors the library converts around each.
std::optional<Hypothesis> converted_layout(const DiffFeatures& diff) {
  // Convolutions that were added bring conversions of their own.
  const Groups converting = diff.where([](const Group& group) {
    return !group.has_shapes && (group.same_calls || group.is_bare) &&
           change_in_kernels(group, converts_layout) != 0ns;
  });
  const LineGroup all = diff.combine(converting);
  const Nanos conversions = change_in_kernels(all, converts_layout);
  const Nanos in_faster =
      abs(change_in_kernels({.a = conversions > 0ns ? all.a : all.b}, converts_layout));
  if (!diff.same_devices || abs(conversions) <= 2 * in_faster ||
      std::ranges::any_of(converting, &Group::has_other_type)) {
    return std::nullopt;
  }
  Hypothesis converted{.pattern = Pattern::kConvertedLayout,
                       .claims = diff.claim(converting),
                       .seen = {.in_b = conversions > 0ns}};
  append(converted.claims, diff.claim(diff.where([](const Group& group) {
    return !group.has_shapes && !group.same_kernels && !group.type &&
           change_in_kernels(group, is_for_channels_last) != 0ns;
  })));
  converted.side_effects = diff.claim(diff.where([](const Group& group) {
    return group.move == DataMove::kTranspose || is_library_fill(group) ||
           (!group.has_shapes && group.same_calls && !group.same_kernels);
  }));
  return converted;
}

bool is_for_unaligned_rows(std::string_view kernel) {
  static const RE2 pattern(R"((?i)align[12](\D|$))");
  return RE2::PartialMatch(kernel, pattern) && !contains(kernel, "simt");
}

/// Returns whether an operation's dimensions changed in a way that its work does not account for.
bool is_reshaped(const DiffFeatures& diff, const Group& group) {
  if (!group.dimension || !group.same_operation() || group.has_free_shapes || group.is_split) {
    return false;
  }
  if (group.dimension->alignment_differs()) return true;
  // On other hardware the kernels would differ anyway, so only alignment is evidence.
  return diff.same_devices &&
         is_near(group.work.a, group.work.b, diff.thresholds.near_work_tolerance);
}

std::optional<Hypothesis> other_size(const DiffFeatures& diff) {
  const Groups groups = diff.where([&](const Group& group) { return is_reshaped(diff, group); });
  std::vector<const LineGroup*> not_by_work;
  Nanos delta{};
  for (const Group* group : groups) {
    if (group->share_of_work < 1) not_by_work.push_back(group);
    delta += part_of(group->delta(), 1 - group->share_of_work);
  }
  const std::optional<DimensionChange> dimension = main_dimension_change(not_by_work);
  if (!dimension) return std::nullopt;
  const std::int64_t slow_size = delta > 0ns ? dimension->b : dimension->a;
  const bool is_misaligned =
      dimension->alignment_differs() && slow_size % dimension->alignment != 0;
  return Hypothesis{.pattern = is_misaligned ? Pattern::kMisaligned : Pattern::kAwkwardSize,
                    .strength = is_misaligned ? Confidence::kHigh : Confidence::kMedium,
                    .claims = diff.claim(groups),
                    .seen = {.in_b = delta > 0ns, .dimension = dimension}};
}

Hypotheses smaller_pieces(const DiffFeatures& diff) {
  const Groups pieces = diff.where(&Group::is_split);
  const Sides<double> calls = calls_of(pieces);
  const bool is_main_change =
      std::ranges::any_of(pieces,
                          [](const Group* group) { return is_matrix(group->category()); }) ||
      2 * std::abs(calls.b - calls.a) > std::abs(diff.launches.b - diff.launches.a);
  if (!is_main_change) return {};
  const bool costs_launches = same_sign(diff.gaps.delta(), to_nanos(calls.b - calls.a)) &&
                              abs(diff.gaps.delta()) > abs(change_of(pieces));
  Hypothesis split{.pattern = Pattern::kSmallPieces,
                   .claims = diff.claim(pieces),
                   .seen = {.in_b = calls.b > calls.a, .count = calls}};
  if (!costs_launches) return {split};
  split.pattern = Pattern::kManyPieces;
  split.gaps = all_gaps(diff, diff.gaps.delta());
  // If the whole step is in pieces, so are its copies, its syncs and the host's other work.
  if (is_near(calls.b * diff.launches.a, calls.a * diff.launches.b,
              diff.thresholds.min_pieces_change)) {
    append(split.claims, diff.claim(diff.gaps));
    for (const LineGroup* copies : {&diff.bulk_copies, &diff.small_copies, &diff.minor_copies}) {
      if (abs(copies->delta()) < abs(diff.gaps.delta())) append(split.claims, diff.claim(*copies));
    }
  }
  return {split};
}

}  // namespace

Hypotheses precision(const DiffFeatures& diff) {
  const Groups groups = diff.where([](const Group& group) {
    return group.has_other_type() && (!group.has_shapes || shapes_correspond(group));
  });
  if (groups.empty()) return {};
  const Group& main = *groups.front();
  Hypothesis retyped{.pattern = Pattern::kOtherType,
                     .strength = main.has_shapes ? Confidence::kHigh : Confidence::kMedium,
                     .claims = diff.claim(groups)};
  append(retyped.claims, diff.claim(moves(diff, DataMove::kCast)));
  // Without recorded types, the other operators move more bytes, mostly in other kernels.
  const Nanos in_others =
      change_of(diff.where([](const Group& group) { return group.type && group.type->is_guess; }));
  retyped.side_effects = diff.claim(diff.where([&](const Group& group) {
    const bool follows = same_sign(group.delta(), in_others) &&
                         group.slowdown() < diff.thresholds.much_slower_factor;
    return !group.has_shapes && group.same_calls && (!group.same_kernels || follows);
  }));
  return {retyped};
}

Hypotheses layout(const DiffFeatures& diff) {
  const Groups restrided = diff.where([&](const Group& group) {
    // Other vendors and back ends choose other strides, but then their kernels differ far more.
    return diff.same_devices && group.two_sided() && group.layouts_differ &&
           !group.back_ends_differ &&
           (group.same_shapes() || (group.share_of_work > 0 && group.share_of_work < 1));
  });
  const Groups transposes = moves(diff, DataMove::kTranspose);
  Hypothesis layouts{.pattern = Pattern::kTransposes, .claims = diff.claim(restrided)};
  append(layouts.claims, diff.claim(transposes));
  layouts.seen.count = calls_of(transposes);
  if (!restrided.empty() && abs(change_of(restrided)) >= abs(change_of(transposes))) {
    layouts.pattern = Pattern::kOtherStrides;
    layouts.seen.value = changed_layout(*restrided.front());
    layouts.side_effects = diff.claim(diff.where(is_library_fill));
  }
  const std::optional<Hypothesis> converted = converted_layout(diff);
  if (!converted) return {layouts};
  return {layouts, *converted};
}

Hypotheses shape(const DiffFeatures& diff) {
  Hypotheses found = smaller_pieces(diff);
  if (const std::optional<Hypothesis> resized = other_size(diff)) found.push_back(*resized);
  const Groups unaligned = diff.where([&](const Group& group) {
    if (group.has_shapes || group.same_kernels || !is_matrix(group.category()) ||
        !diff.same_devices) {
      return false;
    }
    const Nanos change = change_in_kernels(group, is_for_unaligned_rows);
    return same_sign(change, group.delta()) && is_most_of(change, group.delta());
  });
  found.push_back({.pattern = Pattern::kUnalignedKernels,
                   .strength = Confidence::kMedium,
                   .claims = diff.claim(unaligned)});
  return found;
}

}  // namespace laptime::detectors
