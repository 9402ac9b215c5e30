#include "laptime/explain/causes/compare.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

constexpr std::size_t kMostEvidence = 8;
constexpr std::size_t kMostPaired = 64;

struct Pairing {
  Line a;
  Line b;
};

std::vector<Line> by_shape(const std::vector<const Line*>& lines) {
  std::vector<Line> copies;
  copies.reserve(lines.size());
  for (const Line* line : lines) copies.push_back(*line);
  return roll_up(copies, by_signature);
}

Shape flat(const Shapes& shapes) {
  Shape all;
  for (const Shape& shape : shapes) all.insert(all.end(), shape.begin(), shape.end());
  return all;
}

double distance(const Signature& x, const Signature& y) {
  const Shape first = flat(x.shapes);
  const Shape second = flat(y.shapes);
  if (first.size() != second.size() || x.operation != y.operation) return HUGE_VAL;
  double total = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    total += std::abs(std::log1p(static_cast<double>(first[i])) -
                      std::log1p(static_cast<double>(second[i])));
  }
  return total;
}

/// For each of `lines`, the nearest of `others` that no nearer line took; or their number.
std::vector<std::size_t> nearest_shapes(const std::vector<Line>& lines,
                                        const std::vector<Line>& others) {
  constexpr double kForOtherCalls = 0.01;
  std::vector<std::tuple<double, std::size_t, std::size_t>> candidates;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    for (std::size_t j = 0; j < others.size(); ++j) {
      const double apart = distance(lines[i].key, others[j].key);
      const bool same_calls = is_near(lines[i].calls, others[j].calls, 0.01);
      if (apart < HUGE_VAL) {
        candidates.emplace_back(apart + (same_calls ? 0 : kForOtherCalls), i, j);
      }
    }
  }
  std::ranges::sort(candidates);
  std::vector<std::size_t> partners(lines.size(), others.size());
  std::vector<double> calls_left;
  calls_left.reserve(others.size());
  for (const Line& other : others) calls_left.push_back(other.calls);
  for (const auto& [apart, i, j] : candidates) {
    // Two products of one shape may have become two shapes.
    const bool is_free = calls_left[j] == others[j].calls || calls_left[j] >= lines[i].calls;
    if (partners[i] < others.size() || !is_free || lines[i].calls <= 0) continue;
    partners[i] = j;
    calls_left[j] -= lines[i].calls;
  }
  return partners;
}

/// The part of a line that so many of its calls have.
Line part_of(Line line, double calls) {
  line.time = to_nanos(to_double(line.time) * calls / line.calls);
  line.busy = to_nanos(to_double(line.busy) * calls / line.calls);
  line.calls = calls;
  return line;
}

/// Each shape of the slower side, the longest first, with its like in the other.
std::vector<Pairing> pair_shapes(const Group& group) {
  if (group.same_shapes()) return {{group.a, group.b}};
  const bool b_slower = group.delta() >= 0ns;
  const std::vector<Line> others = by_shape(b_slower ? group.a_lines : group.b_lines);
  std::vector<Line> lines = by_shape(b_slower ? group.b_lines : group.a_lines);
  const bool all = lines.size() <= kMostPaired;
  lines.resize(std::min(lines.size(), kMostPaired));
  const std::vector<std::size_t> partners = nearest_shapes(lines, others);
  std::vector<Pairing> pairings;
  const auto add = [&](const Line& slower, const Line& faster) {
    pairings.push_back(b_slower ? Pairing{faster, slower} : Pairing{slower, faster});
  };
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (partners[i] == others.size()) {
      add(lines[i], {});
    } else {
      const bool shared = std::ranges::count(partners, partners[i]) > 1;
      add(lines[i], shared ? part_of(others[partners[i]], lines[i].calls) : others[partners[i]]);
    }
  }
  // What the other side has left may be the partners of shapes that were not reached.
  for (std::size_t j = 0; all && j < others.size(); ++j) {
    if (std::ranges::count(partners, j) == 0) add({}, others[j]);
  }
  return pairings;
}

std::string changed(const std::string& a, const std::string& b) {
  return a == b ? a : a + " -> " + b;
}

/// "16384x(50304->50257)x1024" where they differ in few places, else both in full.
std::string changed_shapes(const Signature& a, const Signature& b) {
  const std::string from = shapes_label(a);
  const std::string to = shapes_label(b);
  const std::vector<std::string_view> before = split(from, 'x');
  const std::vector<std::string_view> after = split(to, 'x');
  if (before.size() != after.size() || before.size() == 1) return changed(from, to);
  std::vector<std::string> sizes;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const bool same = before[i] == after[i];
    if (!same && contains(before[i], ",")) return changed(from, to);
    sizes.push_back(same ? std::string(before[i]) : fmt::format("({}->{})", before[i], after[i]));
  }
  return join(sizes, "x");
}

Evidence pairing_evidence(const Pairing& pairing) {
  const auto& [a, b] = pairing;
  const bool both = a.calls > 0 && b.calls > 0;
  const Line& present = a.calls > 0 ? a : b;
  const std::string shapes = both ? changed_shapes(a.key, b.key) : shapes_label(present.key);
  std::vector<std::string> parts;
  if (!is_near(a.calls, b.calls, 0.01)) {
    parts.push_back(changed(format_number(a.calls), format_number(b.calls)) + " calls");
  }
  parts.push_back(format_time(a.time) + " -> " + format_time(b.time));
  const std::string rate_a = rate_text(a);
  const std::string rate_b = rate_text(b);
  if (!rate_a.empty() && !rate_b.empty()) {
    parts.push_back(rate_a.substr(0, rate_a.find(' ')) + " -> " + rate_b);
  } else if (!both && !rate_text(present).empty()) {
    parts.push_back(rate_text(present));
  }
  return {present.key.operation + (shapes.empty() ? "" : " " + shapes), join(parts, "  ")};
}

std::optional<double> summed(const std::vector<const Line*>& lines, auto&& each) {
  double total = 0;
  for (const Line* line : lines) {
    const std::optional<double> amount = each(*line);
    if (!amount) return std::nullopt;
    total += *amount * line->calls;
  }
  return total;
}

std::optional<double> flops_of(const Line& line) {
  return is_matrix(line.key.category) ? line.cost.flops : std::nullopt;
}

/// An operator's data comes first, except in a lookup, where its table does. Elementwise inputs
/// come in any order.
std::optional<double> elements_of(const Line& line) {
  std::span<const Shape> shapes = line.key.shapes;
  if (shapes.size() > 1 && contains_any(line.key.operation, {"embedding", "index", "gather"})) {
    shapes = shapes.subspan(1, 1);
  } else if (shapes.size() > 1 && line.key.category != Category::kElementwise) {
    shapes = shapes.first(1);
  }
  std::optional<double> most;
  for (const Shape& shape : shapes) {
    most = std::max(most.value_or(0), static_cast<double>(element_count(shape).value_or(0)));
  }
  return most;
}

/// The share of a side's calls that has each name.
std::map<std::string, double> mix(const std::vector<Part>& parts) {
  double total = 0;
  for (const Part& part : parts) total += part.calls;
  std::map<std::string, double> shares;
  for (const Part& part : parts) shares[part.name] += part.calls / total;
  return shares;
}

bool mixes_differ(const std::vector<Part>& a, const std::vector<Part>& b) {
  constexpr double kLeastShift = 0.05;
  if (a.empty() || b.empty()) return false;
  std::map<std::string, double> shift = mix(a);
  for (const auto& [name, part] : mix(b)) shift[name] -= part;
  return std::ranges::any_of(
      shift, [&](const auto& entry) { return std::abs(entry.second) >= kLeastShift; });
}

Nanos time_not_in(const std::vector<Part>& parts, const std::vector<Part>& others) {
  Nanos time{};
  for (const Part& part : parts) {
    if (std::ranges::count(others, part.name, &Part::name) == 0) time += part.time;
  }
  return time;
}

/// The types that lines ran in. A kernel's name is weaker evidence than recorded inputs: libraries
/// write f16 for either 16-bit type.
std::vector<Part> dtypes(const std::vector<const Line*>& lines, bool by_name) {
  std::vector<Part> parts;
  for (const Line* line : lines) {
    std::string dtype(by_name ? dtype_in_name(heaviest(line->kernels)) : line->key.dtype);
    if (by_name && dtype == "tf32") dtype = "fp32";
    if (by_name && (dtype == "bf16" || dtype == "fp16")) dtype = "16 bits";
    // Among kernels of every kind, the matrix ones name their type most reliably.
    const bool tells = !by_name || is_matrix(line->key.category) || !line->key.shapes.empty();
    if (tells && !dtype.empty() && line->calls > 0) parts.push_back({*line, dtype});
  }
  return parts;
}

/// An operator may be given more or fewer inputs, so those at the end that are ordinary are
/// dropped.
std::vector<Part> unusual_layouts(std::vector<Part> layouts) {
  constexpr std::string_view kOrdinary = ", contiguous";
  for (Part& layout : layouts) {
    while (layout.name.ends_with(kOrdinary)) {
      layout.name.resize(layout.name.size() - kOrdinary.size());
    }
  }
  return layouts;
}

}  // namespace

std::pair<double, double> amounts_of_work(const Group& group) {
  for (const auto each : {flops_of, elements_of}) {
    const auto a = summed(group.a_lines, each);
    const auto b = summed(group.b_lines, each);
    if (a > 0 && b > 0) return {*a, *b};
  }
  return {group.a.calls, group.b.calls};
}

std::pair<std::vector<Part>, std::vector<Part>> types_of(const Group& group) {
  const bool by_name = dtypes(group.a_lines, false).empty() || dtypes(group.b_lines, false).empty();
  return {dtypes(group.a_lines, by_name), dtypes(group.b_lines, by_name)};
}

bool types_differ(const Group& group) {
  const auto [a, b] = types_of(group);
  return mixes_differ(a, b);
}

bool shapes_correspond(const Group& group) {
  const std::vector<Pairing> pairings = pair_shapes(group);
  return std::ranges::all_of(pairings, [&](const Pairing& pairing) {
    const Shape a = flat(pairing.a.key.shapes);
    const Shape b = flat(pairing.b.key.shapes);
    std::size_t changed = 0;
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
      changed += a[i] != b[i] ? 1U : 0U;
    }
    return (pairing.a.calls > 0) == (pairing.b.calls > 0) && 2 * changed <= a.size() + 1;
  });
}

bool back_ends_differ(const Group& group) {
  return is_matrix(group.a.key.category) && group.a.time > 0ns &&
         time_not_in(group.a.operators, group.b.operators) > group.a.time / 4 &&
         time_not_in(group.b.operators, group.a.operators) > group.b.time / 4;
}

bool helpers_differ(const Group& group) {
  const Nanos own = time_not_in(group.b.operators, group.a.operators) -
                    time_not_in(group.a.operators, group.b.operators);
  return group.same_shapes() && is_matrix(group.a.key.category) && !back_ends_differ(group) &&
         !types_differ(group) && same_sign(own, group.delta()) && abs(own) > abs(group.delta()) / 2;
}

bool layouts_differ(const Group& group) {
  // Calls that were added have layouts of their own, and then the mix tells nothing.
  return group.same_calls() &&
         mixes_differ(unusual_layouts(group.a.layouts), unusual_layouts(group.b.layouts));
}

std::optional<DimensionChange> main_dimension_change(const Groups& groups) {
  std::map<std::tuple<std::int64_t, std::int64_t, std::int64_t>, double> votes;
  for (const Group* group : groups) {
    for (const auto& [a, b] : pair_shapes(*group)) {
      const Shape from = flat(a.key.shapes);
      const Shape to = flat(b.key.shapes);
      const std::int64_t alignment = alignment_of(a.key.dtype);
      for (std::size_t i = 0; from.size() == to.size() && i < from.size(); ++i) {
        if (from[i] == to[i]) continue;
        // Dimensions change together, so one that lost its alignment, or grew, weighs more.
        const auto [fast, slow] =
            b.time > a.time ? std::pair(from[i], to[i]) : std::pair(to[i], from[i]);
        const double weight =
            (slow % alignment != 0 && fast % alignment == 0 ? 2 : 1) * (slow > fast ? 1.25 : 1);
        votes[{from[i], to[i], alignment}] += weight * to_double(abs(b.time - a.time));
      }
    }
  }
  const auto most =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  if (most == votes.end()) return std::nullopt;
  const auto [a, b, alignment] = most->first;
  return DimensionChange{a, b, alignment};
}

std::vector<Evidence> evidence_of(const Groups& groups) {
  std::vector<Pairing> all;
  for (const Group* group : groups) std::ranges::move(pair_shapes(*group), std::back_inserter(all));
  std::ranges::stable_sort(all, std::greater(),
                           [](const Pairing& p) { return abs(p.b.time - p.a.time); });
  std::vector<Evidence> texts;
  for (const Pairing& pairing : all) {
    // Beside the largest, what is under a hundredth of it is noise.
    const bool slight =
        abs(pairing.b.time - pairing.a.time) <= abs(all[0].b.time - all[0].a.time) / 100;
    if (texts.size() == kMostEvidence || slight) break;
    texts.push_back(pairing_evidence(pairing));
  }
  return texts;
}

std::vector<Evidence> kernels_evidence(const Group& group, const SideNames& names) {
  const std::string a = short_kernel_name(heaviest(group.a.kernels));
  const std::string b = short_kernel_name(heaviest(group.b.kernels));
  if (a.empty() || b.empty()) return {};
  if (a == b) return {{"  kernel: " + a}};
  return {{"  " + names.a + ": " + a}, {"  " + names.b + ": " + b}};
}

std::string operations_text(const std::vector<const Line*>& lines) {
  std::vector<Line> copies;
  copies.reserve(lines.size());
  for (const Line* line : lines) copies.push_back({*line, {{.operation = line->key.operation}}});
  std::vector<std::string> names;
  for (const Line& line : roll_up(copies, by_signature)) {
    names.push_back(shorten(printable(line.key.operation), 32));
  }
  return list_in_words(names, names.size() == 3 ? 3 : 2);
}

}  // namespace laptime
