#include "laptime/explain/match.h"

#include <map>
#include <set>
#include <utility>

#include "laptime/model/profile/collectives.h"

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
  if (match != Match::kExact && is_waiting(key)) {
    // Nor is waiting for transfer.
    LineKey part = matched_part({{key.category, key.operation, key.shapes}}, match);
    part.variant = key.variant;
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

std::map<LineKey, DiffLine> group_by(Match match, const DiffLine& lines) {
  std::map<LineKey, DiffLine> groups;
  for (const Line* line : lines.a.lines) add(groups[matched_part(line->key, match)].a, line);
  for (const Line* line : lines.b.lines) add(groups[matched_part(line->key, match)].b, line);
  for (auto& [key, group] : groups) {
    group.match = match;
    group.id = (match == Match::kExact ? "" : "by-" + std::string(name_of(match))) + line_id(key);
  }
  return groups;
}

void add_unmatched(const DiffLine& lines, std::vector<DiffLine>& result) {
  for (const Line* line : lines.a.lines) {
    result.push_back({line_id(line->key), Match::kOnlyA, {*line, {line}}, {}});
  }
  for (const Line* line : lines.b.lines) {
    result.push_back({line_id(line->key), Match::kOnlyB, {}, {*line, {line}}});
  }
}

/// Moves back into `left` those of `extra` that have a line there on the other side, doing the
/// same in the same place: one layer changed its shape, from or to one that other layers have.
void return_reshaped(DiffLine& extra, DiffLine& left) {
  const auto activities = [](const DiffSide& side) {
    std::set<LineKey> keys;
    for (const Line* line : side.lines) keys.insert(by_activity(line->key));
    return keys;
  };
  const std::set<LineKey> in_a = activities(left.a);
  const std::set<LineKey> in_b = activities(left.b);
  const auto move = [](DiffSide& from, DiffSide& to, const std::set<LineKey>& in_other) {
    std::erase_if(from.lines, [&](const Line* line) {
      if (!in_other.contains(by_activity(line->key))) return false;
      to.lines.push_back(line);
      return true;
    });
  };
  move(extra.a, left.a, in_b);
  move(extra.b, left.b, in_a);
}

void append_lines(const DiffLine& from, DiffLine& to) {
  std::ranges::copy(from.a.lines, std::back_inserter(to.a.lines));
  std::ranges::copy(from.b.lines, std::back_inserter(to.b.lines));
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
  DiffLine left{.a = {{}, pointers(a)}, .b = {{}, pointers(b)}};
  std::set<LineKey> in_both;
  for (const Match match : {Match::kExact, Match::kShape, Match::kOperation, Match::kCategory}) {
    DiffLine extra;
    for (auto& [key, group] : group_by(match, std::exchange(left, {}))) {
      if (!group.a.lines.empty() && !group.b.lines.empty()) {
        if (match == Match::kExact) in_both.insert(matched_part(key, Match::kShape));
        result.push_back(std::move(group));
      } else if (match == Match::kCategory ||
                 (!key.shapes.empty() && match == Match::kShape && in_both.contains(key))) {
        // More calls of what both runs do are no stand-in for something else.
        append_lines(group, extra);
      } else {
        append_lines(group, left);
      }
    }
    return_reshaped(extra, left);
    add_unmatched(extra, result);
  }
  std::ranges::sort(result, [](const DiffLine& x, const DiffLine& y) {
    const Nanos size_x = abs(x.delta());
    const Nanos size_y = abs(y.delta());
    return size_x != size_y ? size_x > size_y : x.id < y.id;
  });
  return result;
}

}  // namespace laptime
