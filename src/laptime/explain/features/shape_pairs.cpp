// The distance between two shapes is the sum of the logarithms of their dimensions' ratios. Shapes
// are paired greedily, the nearest two first.
#include "laptime/explain/features/shape_pairs.h"

#include <map>

#include "laptime/explain/features/lines.h"

namespace laptime {
namespace {

// Every shape is tried against every other, so only this many of the longest are paired, each
// with one of so many.
constexpr std::size_t kMaxPairedShapes = 64;
constexpr std::size_t kMaxPartners = 4096;

std::vector<Line> lines_by_shape(const std::vector<const Line*>& lines) {
  std::vector<Line> copies;
  copies.reserve(lines.size());
  for (const Line* line : lines) copies.push_back(*line);
  return roll_up(copies, by_signature);
}

/// Returns the dimensions of all the inputs, one after another.
Shape all_dimensions(const Signature& key) {
  Shape all;
  for (const Shape& shape : key.shapes) all.insert(all.end(), shape.begin(), shape.end());
  return all;
}

/// Returns nothing if one cannot have become the other.
std::optional<double> shape_distance(const Signature& x, const Signature& y) {
  const Shape first = all_dimensions(x);
  const Shape second = all_dimensions(y);
  if (first.size() != second.size() || x.operation != y.operation) return std::nullopt;
  double distance = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    distance += std::abs(std::log1p(static_cast<double>(first[i])) -
                         std::log1p(static_cast<double>(second[i])));
  }
  if (!std::isfinite(distance)) return std::nullopt;  // a dimension is negative
  return distance;
}

/// Returns, for each of `lines`, the index of the nearest of `others` that no nearer line took.
std::vector<std::optional<std::size_t>> nearest_shapes(const std::vector<Line>& lines,
                                                       const std::vector<Line>& others) {
  // This is small, so that the number of calls only decides between shapes that are equally near.
  constexpr double kPenaltyForOtherCalls = 0.01;
  std::vector<std::tuple<double, std::size_t, std::size_t>> candidates;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    for (std::size_t j = 0; j < others.size(); ++j) {
      std::optional<double> distance = shape_distance(lines[i].key, others[j].key);
      if (!distance) continue;
      if (std::round(lines[i].calls) != std::round(others[j].calls)) {
        *distance += kPenaltyForOtherCalls;
      }
      candidates.emplace_back(*distance, i, j);
    }
  }
  std::ranges::sort(candidates);
  std::vector<std::optional<std::size_t>> partners(lines.size());
  std::vector<double> calls_left;
  calls_left.reserve(others.size());
  for (const Line& other : others) calls_left.push_back(other.calls);
  for (const auto& [distance, i, j] : candidates) {
    // Two products of one shape may have become two shapes, so a partner can be taken again while
    // it has calls to spare.
    const bool is_free = calls_left[j] == others[j].calls || calls_left[j] >= lines[i].calls;
    if (partners[i] || !is_free || lines[i].calls <= 0) continue;
    partners[i] = j;
    calls_left[j] -= lines[i].calls;
  }
  return partners;
}

/// Returns the part of a line that so many of its calls account for.
Line scaled_to_calls(Line line, double calls) {
  line.time = to_nanos(to_double(line.time) * calls / line.calls);
  line.busy = to_nanos(to_double(line.busy) * calls / line.calls);
  line.calls = calls;
  return line;
}

/// Dimensions often change together. This returns how likely one of them is to be the culprit,
/// given its size in the faster and in the slower run.
double blame_weight(std::int64_t fast, std::int64_t slow, std::int64_t alignment) {
  // Lost alignment rules out the fast kernels, which is stronger evidence than growth.
  constexpr double kLostAlignmentWeight = 2;
  constexpr double kGrowthWeight = 1.25;
  double weight = 1;
  if (slow % alignment != 0 && fast % alignment == 0) weight *= kLostAlignmentWeight;
  if (slow > fast) weight *= kGrowthWeight;
  return weight;
}

}  // namespace

std::vector<ShapePair> pair_shapes(const LineGroup& group) {
  if (group.same_shapes()) return {{group.a, group.b}};
  std::vector<Line> faster = lines_by_shape(group.faster_lines());
  std::vector<Line> slower = lines_by_shape(group.slower_lines());
  const bool is_cut = slower.size() > kMaxPairedShapes || faster.size() > kMaxPartners;
  slower.resize(std::min(slower.size(), kMaxPairedShapes));
  faster.resize(std::min(faster.size(), kMaxPartners));
  const std::vector<std::optional<std::size_t>> partners = nearest_shapes(slower, faster);

  std::vector<ShapePair> pairs;
  const auto add_pair = [&](const Line& slow, const Line& fast) {
    if (group.delta() >= 0ns) {
      pairs.push_back({fast, slow});
    } else {
      pairs.push_back({slow, fast});
    }
  };
  for (std::size_t i = 0; i < slower.size(); ++i) {
    const std::optional<std::size_t> partner = partners[i];
    if (!partner) {
      add_pair(slower[i], {});
    } else if (std::ranges::count(partners, partner) > 1) {
      add_pair(slower[i], scaled_to_calls(faster[*partner], slower[i].calls));
    } else {
      add_pair(slower[i], faster[*partner]);
    }
  }
  // After a cut, what the faster side has left may be the partners of the shapes that were cut.
  if (is_cut) return pairs;
  for (std::size_t j = 0; j < faster.size(); ++j) {
    if (std::ranges::count(partners, std::optional(j)) == 0) add_pair({}, faster[j]);
  }
  return pairs;
}

bool shapes_correspond(const LineGroup& group) {
  return std::ranges::all_of(pair_shapes(group), [](const ShapePair& pair) {
    if ((pair.a.calls > 0) != (pair.b.calls > 0)) return false;
    const Shape a = all_dimensions(pair.a.key);
    const Shape b = all_dimensions(pair.b.key);
    std::size_t changed = 0;
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
      if (a[i] != b[i]) ++changed;
    }
    return changed <= (a.size() + 1) / 2;
  });
}

std::optional<DimensionChange> main_dimension_change(const std::vector<const LineGroup*>& groups) {
  std::map<DimensionChange, double> votes;
  for (const LineGroup* group : groups) {
    for (const ShapePair& pair : pair_shapes(*group)) {
      const Shape a = all_dimensions(pair.a.key);
      const Shape b = all_dimensions(pair.b.key);
      if (a.size() != b.size()) continue;
      const std::int64_t alignment = alignment_of(pair.a.key.dtype);
      for (std::size_t i = 0; i < a.size(); ++i) {
        if (a[i] == b[i]) continue;
        std::int64_t fast = b[i];
        std::int64_t slow = a[i];
        if (pair.delta() > 0ns) std::swap(fast, slow);
        votes[{a[i], b[i], alignment}] +=
            blame_weight(fast, slow, alignment) * to_double(abs(pair.delta()));
      }
    }
  }
  if (votes.empty()) return std::nullopt;
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

}  // namespace laptime
