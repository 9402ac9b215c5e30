#include "laptime/explain/features/group.h"

#include <map>

#include "laptime/base/text.h"
#include "laptime/explain/features/lines.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

std::map<std::string, Tally> by_name(const std::vector<Part>& parts) {
  std::map<std::string, Tally> tallies;
  for (const Part& part : parts) tallies[part.name] += part;
  return tallies;
}

/// Returns whether any name has a clearly different share of the calls in A and in B.
bool shares_of_calls_differ(const std::vector<Part>& a, const std::vector<Part>& b,
                            const Thresholds& thresholds) {
  if (a.empty() || b.empty()) return false;
  std::map<std::string, double> shifts;
  for (const std::vector<Part>* parts : {&a, &b}) {
    double calls = 0;
    for (const Part& part : *parts) calls += part.calls;
    for (const Part& part : *parts) {
      shifts[part.name] += part.calls / (parts == &a ? -calls : calls);
    }
  }
  return std::ranges::any_of(shifts, [&](const auto& shift) {
    return std::abs(shift.second) >= thresholds.min_shift_in_calls;
  });
}

/// Returns the time of those `parts` whose names the `others` lack.
Nanos time_in_own(const std::vector<Part>& parts, const std::vector<Part>& others) {
  const std::map<std::string, Tally> in_other = by_name(others);
  Nanos time{};
  for (const Part& part : parts) {
    if (!in_other.contains(part.name)) time += part.time;
  }
  return time;
}

std::vector<Part> recorded_types(const Lines& lines) {
  std::vector<Part> parts;
  for (const Line* line : lines) {
    if (!line->key.dtype.empty() && line->calls > 0) parts.push_back({*line, line->key.dtype});
  }
  return parts;
}

/// A kernel's name is weaker evidence than recorded inputs: libraries write f16 for either 16-bit
/// type.
std::vector<Part> types_in_kernel_names(const Line& line) {
  std::vector<Part> parts;
  for (const Part& kernel : line.kernels) {
    std::string dtype(dtype_in_name(kernel.name));
    if (dtype == "tf32") dtype = "fp32";
    if (dtype == "bf16" || dtype == "fp16") dtype = "16 bits";
    if (!dtype.empty()) parts.push_back({kernel, dtype});
  }
  return parts;
}

/// Returns nothing unless one type loses calls and another gains some.
std::optional<TypeChange> main_type_change(const std::vector<Part>& a, const std::vector<Part>& b) {
  std::map<std::string, double> more_calls;
  for (const Part& type : a) more_calls[type.name] -= type.calls;
  for (const Part& type : b) more_calls[type.name] += type.calls;
  if (more_calls.empty()) return std::nullopt;
  const auto [from, to] =
      std::ranges::minmax_element(more_calls, {}, [](const auto& entry) { return entry.second; });
  if (from->second >= 0 || to->second <= 0) return std::nullopt;
  // Indices and masks have no precision.
  const auto is_index = [](const std::string& type) {
    const auto info = find_dtype(type);
    return info && info->kind == DtypeKind::kOther;
  };
  if (is_index(from->first) && is_index(to->first)) return std::nullopt;
  return TypeChange{from->first, to->first, to->second};
}

std::optional<TypeChange> type_change(const Group& group, const Thresholds& thresholds) {
  if (!group.two_sided()) return std::nullopt;
  std::vector<Part> a = recorded_types(group.a_lines);
  std::vector<Part> b = recorded_types(group.b_lines);
  if (!a.empty() && !b.empty()) {
    if (!shares_of_calls_differ(a, b, thresholds)) return std::nullopt;
    return main_type_change(a, b);
  }
  if (group.same_kernels) return std::nullopt;
  a = types_in_kernel_names(group.a);
  b = types_in_kernel_names(group.b);
  std::optional<TypeChange> change = main_type_change(a, b);
  if (!change) return std::nullopt;
  // Not every name tells its type, so the calls that moved must have most of the change.
  const std::string& slow_type = group.delta() >= 0ns ? change->to : change->from;
  const Nanos in_type = by_name(b)[slow_type].time - by_name(a)[slow_type].time;
  if (!is_most_of(in_type, group.delta())) return std::nullopt;
  change->is_guess = !is_matrix(group.category());
  return change;
}

/// An operator may be given more or fewer inputs, so contiguous ones at the end are not compared.
std::vector<Part> without_trailing_contiguous(std::vector<Part> layouts) {
  constexpr std::string_view kContiguous = ", contiguous";
  for (Part& layout : layouts) {
    while (layout.name.ends_with(kContiguous)) {
      layout.name.resize(layout.name.size() - kContiguous.size());
    }
  }
  return layouts;
}

// PyTorch copies a contiguous tensor of one type with a memcpy, so these kernels do more than that.
bool is_strided_copy_kernel(std::string_view name) {
  return contains(name, "direct_copy_kernel") && contains(name, "nocast");
}

bool is_cast_kernel(std::string_view name) {
  return contains(name, "_copy_kernel") && !is_strided_copy_kernel(name);
}

DataMove data_move(const Group& group) {
  if (group.all(is_cast)) return DataMove::kCast;
  if (group.all(is_transposition)) return DataMove::kTranspose;
  if (group.any([](const Line& line) { return !line.key.shapes.empty(); })) return DataMove::kNone;
  if (is_most_of(change_in_kernels(group, is_cast_kernel), group.delta())) return DataMove::kCast;
  if (is_most_of(change_in_kernels(group, is_strided_copy_kernel), group.delta())) {
    return DataMove::kTranspose;
  }
  return DataMove::kNone;
}

void compare_inner_operators(Group& group, const Thresholds& thresholds) {
  if (!is_matrix(group.category()) || !group.two_sided() || group.is_bare) return;
  const Nanos own_a = time_in_own(group.a.operators, group.b.operators);
  const Nanos own_b = time_in_own(group.b.operators, group.a.operators);
  group.back_ends_differ = own_a > fraction_of(group.a.time, thresholds.min_main_share) &&
                           own_b > fraction_of(group.b.time, thresholds.min_main_share);
  group.inner_operators_differ = group.same_shapes() && !group.back_ends_differ && !group.type &&
                                 same_sign(own_b - own_a, group.delta()) &&
                                 is_most_of(own_b - own_a, group.delta());
}

/// A call on scalars has no shapes, even where others have.
bool has_shapes(const Lines& lines) {
  return lines.empty() ||
         std::ranges::any_of(lines, [](const Line* line) { return !line->key.shapes.empty(); });
}

bool has_free_dimension(const Line& line) {
  return std::ranges::any_of(line.key.shapes, [](const Shape& shape) {
    return std::ranges::count(shape, kFreeDimension) > 0;
  });
}

}  // namespace

Group describe_group(LineGroup lines, bool is_bare, const Thresholds& thresholds) {
  Group group{std::move(lines)};
  group.is_bare = is_bare;
  if (is_bare) {
    for (Line* side : {&group.a, &group.b}) {
      if (const double calls = main_kernel_calls(*side); calls > 0) side->calls = calls;
    }
    group.same_calls = is_near(group.a.calls, group.b.calls, thresholds.same_calls_tolerance);
  }
  const Line& slower = group.slower();
  const Nanos in_other_kernels =
      time_in_own(group.a.kernels, group.b.kernels) + time_in_own(group.b.kernels, group.a.kernels);
  group.same_kernels =
      group.two_sided() &&
      in_other_kernels <= fraction_of(slower.time, thresholds.same_speed_tolerance);
  group.is_long = to_double(slower.busy) >= thresholds.min_sized_kernel_ns * slower.calls;
  group.has_shapes = has_shapes(group.a_lines) && has_shapes(group.b_lines);
  group.has_free_shapes = group.any(has_free_dimension);
  group.move = data_move(group);
  group.type = type_change(group, thresholds);
  // Calls that were added have layouts of their own, and then the shares tell nothing.
  group.layouts_differ =
      group.same_calls && group.a.layouts != group.b.layouts &&
      shares_of_calls_differ(without_trailing_contiguous(group.a.layouts),
                             without_trailing_contiguous(group.b.layouts), thresholds);
  compare_inner_operators(group, thresholds);
  if (group.two_sided() && group.has_shapes && !group.same_shapes()) {
    group.dimension = main_dimension_change({&group});
  }
  return group;
}

Nanos change_in_kernels(const LineGroup& group, bool (*wanted)(std::string_view name)) {
  Nanos change{};
  for (const Part& kernel : group.a.kernels) {
    if (wanted(kernel.name)) change -= kernel.time;
  }
  for (const Part& kernel : group.b.kernels) {
    if (wanted(kernel.name)) change += kernel.time;
  }
  return change;
}

}  // namespace laptime
