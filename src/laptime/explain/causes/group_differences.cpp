#include "laptime/explain/causes/group_differences.h"

#include <map>

#include "laptime/base/text.h"
#include "laptime/explain/features.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

using WorkPerCall = std::optional<double> (*)(const Line&);

/// Returns the work of all the lines' calls, or 0 if that of any line is unknown.
double total_work(const std::vector<const Line*>& lines, WorkPerCall work_per_call) {
  double work = 0;
  for (const Line* line : lines) {
    const std::optional<double> per_call = work_per_call(*line);
    if (!per_call) return 0;
    work += *per_call * line->calls;
  }
  return work;
}

std::optional<double> matrix_flops_per_call(const Line& line) {
  if (!is_matrix(line.key.category)) return std::nullopt;
  return line.cost.flops;
}

/// Returns the size of an operator's data. That is its first input, except in a lookup, where the
/// table comes first. Elementwise inputs come in any order, so there it is the largest.
std::optional<double> elements_per_call(const Line& line) {
  std::span<const Shape> shapes = line.key.shapes;
  if (shapes.empty()) return std::nullopt;
  if (shapes.size() > 1 && contains_any(line.key.operation, {"embedding", "index", "gather"})) {
    shapes = shapes.subspan(1, 1);
  } else if (line.key.category != Category::kElementwise) {
    shapes = shapes.first(1);
  }
  double largest = 0;
  for (const Shape& shape : shapes) {
    largest = std::max(largest, static_cast<double>(element_count(shape).value_or(0)));
  }
  return largest;
}

/// Returns the share of the calls that has each name.
std::map<std::string, double> shares_of_calls(const std::vector<Part>& parts) {
  double calls = 0;
  for (const Part& part : parts) calls += part.calls;
  std::map<std::string, double> shares;
  for (const Part& part : parts) shares[part.name] += part.calls / calls;
  return shares;
}

/// Returns whether any name has a clearly different share of the calls in A and in B.
bool shares_of_calls_differ(const std::vector<Part>& a, const std::vector<Part>& b) {
  // A smaller shift is a few odd calls among many, and no change to the group as a whole.
  constexpr double kMinShift = 0.05;
  if (a.empty() || b.empty()) return false;
  std::map<std::string, double> shifts = shares_of_calls(a);
  for (const auto& [name, share_in_b] : shares_of_calls(b)) shifts[name] -= share_in_b;
  return std::ranges::any_of(
      shifts, [&](const auto& shift) { return std::abs(shift.second) >= kMinShift; });
}

/// Returns the time of the line's inner operators that `other` does not have.
Nanos time_in_own_operators(const Line& line, const Line& other) {
  Nanos time{};
  for (const Part& part : line.operators) {
    if (std::ranges::count(other.operators, part.name, &Part::name) == 0) time += part.time;
  }
  return time;
}

std::vector<Part> recorded_types(const std::vector<const Line*>& lines) {
  std::vector<Part> parts;
  for (const Line* line : lines) {
    if (!line->key.dtype.empty() && line->calls > 0) parts.push_back({*line, line->key.dtype});
  }
  return parts;
}

/// A kernel's name is weaker evidence than recorded inputs: libraries write f16 for either 16-bit
/// type.
std::vector<Part> types_in_kernel_names(const std::vector<const Line*>& lines) {
  std::vector<Part> parts;
  for (const Line* line : lines) {
    // Among kernels of every kind, the matrix ones name their type most reliably.
    if (!is_matrix(line->key.category) && line->key.shapes.empty()) continue;
    std::string dtype(dtype_in_name(top_part_name(line->kernels)));
    if (dtype == "tf32") dtype = "fp32";
    if (dtype == "bf16" || dtype == "fp16") dtype = "16 bits";
    if (!dtype.empty() && line->calls > 0) parts.push_back({*line, dtype});
  }
  return parts;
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

}  // namespace

std::pair<double, double> amounts_of_work(const LineGroup& group) {
  for (const WorkPerCall work_per_call : {matrix_flops_per_call, elements_per_call}) {
    const double a = total_work(group.a_lines, work_per_call);
    const double b = total_work(group.b_lines, work_per_call);
    if (a > 0 && b > 0) return {a, b};
  }
  return {group.a.calls, group.b.calls};
}

bool is_split_differently(const LineGroup& group) {
  // This is well beyond the tolerance for work, so that the pieces must really differ in size.
  constexpr double kMinCallsChange = 0.3;
  if (!group.two_sided() || !group.same_operation()) return false;
  if (is_near(group.a.calls, group.b.calls, kMinCallsChange)) return false;
  const auto [a, b] = amounts_of_work(group);
  return is_near(a, b, kNearlySameWorkTolerance);
}

bool only_moves_data(const LineGroup& group) {
  return group.all(is_cast) || group.all(is_transposition);
}

std::pair<std::vector<Part>, std::vector<Part>> types_of(const LineGroup& group) {
  std::vector<Part> a = recorded_types(group.a_lines);
  std::vector<Part> b = recorded_types(group.b_lines);
  if (!a.empty() && !b.empty()) return {std::move(a), std::move(b)};
  return {types_in_kernel_names(group.a_lines), types_in_kernel_names(group.b_lines)};
}

bool types_differ(const LineGroup& group) {
  const auto [a, b] = types_of(group);
  return shares_of_calls_differ(a, b);
}

bool back_ends_differ(const LineGroup& group) {
  // An inner operator with no more of the time than this is a helper, and not the computation.
  constexpr double kMinBackEndShare = 0.25;
  const Line& a = group.a;
  const Line& b = group.b;
  return is_matrix(a.key.category) && a.time > 0ns &&
         time_in_own_operators(a, b) > fraction_of(a.time, kMinBackEndShare) &&
         time_in_own_operators(b, a) > fraction_of(b.time, kMinBackEndShare);
}

bool inner_operators_differ(const LineGroup& group) {
  if (!group.same_shapes() || !is_matrix(group.a.key.category)) return false;
  if (back_ends_differ(group) || types_differ(group)) return false;
  const Nanos change =
      time_in_own_operators(group.b, group.a) - time_in_own_operators(group.a, group.b);
  return same_sign(change, group.delta()) && is_most_of(change, group.delta());
}

bool layouts_differ(const LineGroup& group) {
  // Calls that were added have layouts of their own, and then the shares tell nothing.
  return group.same_calls() && shares_of_calls_differ(without_trailing_contiguous(group.a.layouts),
                                                      without_trailing_contiguous(group.b.layouts));
}

}  // namespace laptime
