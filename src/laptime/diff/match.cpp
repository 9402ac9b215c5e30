#include "laptime/diff/match.h"

#include <map>
#include <utility>

namespace laptime {
namespace {

/// The part of `key` that must be equal for a match of this kind.
LineKey matched_part(const LineKey& key, Match match) {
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

std::vector<const Line*> pointers(std::span<const Line> lines) {
  std::vector<const Line*> all;
  for (const Line& line : lines) all.push_back(&line);
  return all;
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
        left_a.insert(left_a.end(), group.a.lines.begin(), group.a.lines.end());
        left_b.insert(left_b.end(), group.b.lines.begin(), group.b.lines.end());
        continue;
      }
      group.match = match;
      group.id = (match == Match::kExact ? "" : "by-" + std::string(name_of(match))) + line_id(key);
      result.push_back(std::move(group));
    }
  }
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
