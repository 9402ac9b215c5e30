#include "laptime/explain/match.h"

#include <map>
#include <set>
#include <utility>

#include "laptime/base/check.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/features/purpose.h"
#include "laptime/model/profile/collectives.h"

namespace laptime {
namespace {

/// Returns the fields that a round compares, for a line that needs no special treatment.
LineKey compared_fields(const LineKey& key, Match match) {
  if (match == Match::kShape) return {{key.category, key.operation, key.shapes}};
  if (match == Match::kOperation) return {{key.category, key.operation}};
  // Within a category, one direction of copy cannot stand in for another, nor can one reason to be
  // idle, which `by_category` keeps.
  if (key.category != Category::kCopy) return by_category(key);
  if (is_host_transfer(key.operation)) return {{key.category, key.operation}};
  return {{key.category}};
}

/// Returns the part of `key` that must be equal for a match of this kind.
LineKey matched_part(const LineKey& key, Match match) {
  if (match == Match::kExact) return key;
  LineKey part = compared_fields(key, match);
  // Work that is recomputed cannot stand in for work that is done once.
  if (key.phase == Phase::kRecompute) part.phase = key.phase;
  // Nor can the work around an optimizer stand in for the model's.
  const Purpose purpose = purpose_of(key);
  if (purpose == Purpose::kClipping || purpose == Purpose::kLossScaling) {
    part.operation = key.operation;
  }
  // Waiting in a collective cannot stand in for its transfer.
  if (is_waiting(key)) part.variant = key.variant;
  return part;
}

void add_to_side(DiffSide& side, const Line* line) {
  side += *line;
  side.lines.push_back(line);
}

/// Lines that have no partner yet.
struct UnmatchedLines {
  std::vector<const Line*> a;
  std::vector<const Line*> b;

  void add(const DiffLine& group) {
    a.insert(a.end(), group.a.lines.begin(), group.a.lines.end());
    b.insert(b.end(), group.b.lines.begin(), group.b.lines.end());
  }
};

std::map<LineKey, DiffLine> group_by(Match match, const UnmatchedLines& lines) {
  std::map<LineKey, DiffLine> groups;
  for (const Line* line : lines.a) add_to_side(groups[matched_part(line->key, match)].a, line);
  for (const Line* line : lines.b) add_to_side(groups[matched_part(line->key, match)].b, line);
  for (auto& [key, group] : groups) {
    group.match = match;
    if (match != Match::kExact) group.id = "by-" + std::string(name_of(match));
    group.id += line_id(key);
  }
  return groups;
}

void add_one_sided(const UnmatchedLines& lines, std::vector<DiffLine>& result) {
  for (const Line* line : lines.a) {
    result.push_back({line_id(line->key), Match::kOnlyA, {*line, {line}}, {}});
  }
  for (const Line* line : lines.b) {
    result.push_back({line_id(line->key), Match::kOnlyB, {}, {*line, {line}}});
  }
}

std::set<LineKey> activities_of(const std::vector<const Line*>& lines) {
  std::set<LineKey> keys;
  for (const Line* line : lines) keys.insert(by_activity(line->key));
  return keys;
}

void move_lines_of(const std::set<LineKey>& activities, std::vector<const Line*>& from,
                   std::vector<const Line*>& to) {
  std::vector<const Line*> kept;
  for (const Line* line : from) {
    if (activities.contains(by_activity(line->key))) {
      to.push_back(line);
    } else {
      kept.push_back(line);
    }
  }
  from = std::move(kept);
}

/// Gives a line of `one_sided` another round if the other run has a remaining line that does the
/// same in the same place. Then one layer changed its shape, from or to one that other layers have.
void retry_reshaped(UnmatchedLines& one_sided, UnmatchedLines& remaining) {
  const std::set<LineKey> in_a = activities_of(remaining.a);
  const std::set<LineKey> in_b = activities_of(remaining.b);
  move_lines_of(in_b, one_sided.a, remaining.a);
  move_lines_of(in_a, one_sided.b, remaining.b);
}

}  // namespace

LineKey common_key(std::span<const Line* const> lines) {
  if (lines.empty()) return {};
  LineKey common = lines.front()->key;
  for (const Line* line : lines) {
    const LineKey& key = line->key;
    if (common.operation != key.operation) common.operation.clear();
    if (common.shapes != key.shapes) common.shapes.clear();
    if (common.dtype != key.dtype) common.dtype.clear();
    if (common.variant != key.variant) common.variant.clear();
    if (common.phase != key.phase) common.phase = {};
    if (common.scope != key.scope) common.scope.clear();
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
  UnmatchedLines remaining{pointers(a), pointers(b)};
  std::set<LineKey> shapes_in_both;  // of the lines that matched exactly
  for (const Match match : {Match::kExact, Match::kShape, Match::kOperation, Match::kCategory}) {
    UnmatchedLines one_sided;  // these get no further round
    for (auto& [key, group] : group_by(match, std::exchange(remaining, {}))) {
      if (!group.a.lines.empty() && !group.b.lines.empty()) {
        if (match == Match::kExact) shapes_in_both.insert(matched_part(key, Match::kShape));
        result.push_back(std::move(group));
        continue;
      }
      // More calls of what both runs do cannot stand in for something else.
      const bool is_extra_call =
          match == Match::kShape && !key.shapes.empty() && shapes_in_both.contains(key);
      if (is_extra_call || match == Match::kCategory) {
        one_sided.add(group);
      } else {
        remaining.add(group);
      }
    }
    retry_reshaped(one_sided, remaining);
    add_one_sided(one_sided, result);
  }
  CHECK(remaining.a.empty() && remaining.b.empty());
  std::ranges::sort(result, [](const DiffLine& x, const DiffLine& y) {
    if (abs(x.delta()) != abs(y.delta())) return abs(x.delta()) > abs(y.delta());
    return x.id < y.id;
  });
  return result;
}

}  // namespace laptime
