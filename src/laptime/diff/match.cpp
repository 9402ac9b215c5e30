#include "laptime/diff/match.h"

#include <map>
#include <set>
#include <utility>

namespace laptime {
namespace {

/// The part of `key` that must be equal for a match of this kind.
LineKey matched_part(const LineKey& key, Match match) {
  if (match != Match::kExact && key.phase == Phase::kRecompute) {
    // Work that is done again is no stand-in for work that is done once.
    LineKey part = matched_part(by_signature(key), match);
    part.phase = key.phase;
    return part;
  }
  switch (match) {
    case Match::kShape: return {{key.category, key.operation, key.shapes}};
    case Match::kOperation: return {{key.category, key.operation}};
    case Match::kCategory:
      // One reason to be idle, or one direction of copy, is no stand-in for another.
      if (key.category == Category::kCopy && key.operation != "memcpy_h2d" &&
          key.operation != "memcpy_d2h") {
        return {{key.category}};
      }
      return key.category == Category::kCopy ? LineKey{{key.category, key.operation}}
                                             : by_category(key);
    default: return key;
  }
}

void add(DiffSide& side, const Line* line) {
  side += *line;
  side.lines.push_back(line);
}

}  // namespace

LineKey common_key(std::span<const Line* const> lines) {
  LineKey common = lines.empty() ? LineKey{} : lines.front()->key;
  for (const Line* line : lines) {
    const auto keep_if_equal = [&](auto field) {
      if (common.*field != line->key.*field) common.*field = {};
    };
    keep_if_equal(&LineKey::operation);
    keep_if_equal(&LineKey::shapes);
    keep_if_equal(&LineKey::dtype);
    keep_if_equal(&LineKey::variant);
    keep_if_equal(&LineKey::phase);
    keep_if_equal(&LineKey::scope);
  }
  return common;
}

LineKey DiffLine::key() const {
  std::vector<const Line*> all = a.lines;
  all.insert(all.end(), b.lines.begin(), b.lines.end());
  return common_key(all);
}

std::vector<DiffLine> match_lines(std::span<const Line> a, std::span<const Line> b) {
  std::vector<DiffLine> result;
  std::vector<const Line*> left_a = pointers(a);
  std::vector<const Line*> left_b = pointers(b);
  std::vector<const Line*> only_a;
  std::vector<const Line*> only_b;
  std::set<LineKey> matched;
  for (const Match match : {Match::kExact, Match::kShape, Match::kOperation, Match::kCategory}) {
    std::map<LineKey, DiffLine> groups;
    for (const Line* line : std::exchange(left_a, {})) {
      add(groups[matched_part(line->key, match)].a, line);
    }
    for (const Line* line : std::exchange(left_b, {})) {
      add(groups[matched_part(line->key, match)].b, line);
    }
    for (auto& [key, group] : groups) {
      if (group.a.lines.empty() || group.b.lines.empty()) {
        // More calls of what both runs do are no stand-in for something else.
        const bool extra = match == Match::kShape && !key.shapes.empty() && matched.contains(key);
        std::ranges::copy(group.a.lines, std::back_inserter(extra ? only_a : left_a));
        std::ranges::copy(group.b.lines, std::back_inserter(extra ? only_b : left_b));
        continue;
      }
      if (match == Match::kExact) matched.insert(matched_part(key, Match::kShape));
      group.match = match;
      group.id = (match == Match::kExact ? "" : "by-" + std::string(name_of(match))) + line_id(key);
      result.push_back(std::move(group));
    }
  }
  std::ranges::copy(only_a, std::back_inserter(left_a));
  std::ranges::copy(only_b, std::back_inserter(left_b));
  for (const Line* line : left_a) {
    result.push_back({line_id(line->key), Match::kOnlyA, {*line, {line}}, {}});
  }
  for (const Line* line : left_b) {
    result.push_back({line_id(line->key), Match::kOnlyB, {}, {*line, {line}}});
  }
  std::ranges::sort(result, [](const DiffLine& x, const DiffLine& y) {
    const Nanos size_x = abs(x.delta());
    const Nanos size_y = abs(y.delta());
    return size_x != size_y ? size_x > size_y : x.id < y.id;
  });
  return result;
}

}  // namespace laptime
