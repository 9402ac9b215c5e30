#include "laptime/explain/causes/line_group.h"

namespace laptime {
namespace {

Line merged_with_key(const std::vector<const Line*>& lines) {
  Line line = merged(lines);
  line.key = common_key(lines);
  return line;
}

}  // namespace

const std::vector<const Line*>& LineGroup::slower_lines() const {
  if (delta() >= 0ns) return b_lines;
  return a_lines;
}

const std::vector<const Line*>& LineGroup::faster_lines() const {
  if (delta() >= 0ns) return a_lines;
  return b_lines;
}

bool LineGroup::all(const std::function<bool(const Line&)>& holds) const {
  const auto holds_of = [&](const Line* line) { return holds(*line); };
  return std::ranges::all_of(a_lines, holds_of) && std::ranges::all_of(b_lines, holds_of);
}

LineGroup make_line_group(std::span<const DiffLine> lines, std::vector<std::size_t> members) {
  LineGroup group{std::move(members)};
  for (const std::size_t member : group.members) {
    std::ranges::copy(lines[member].a.lines, std::back_inserter(group.a_lines));
    std::ranges::copy(lines[member].b.lines, std::back_inserter(group.b_lines));
  }
  group.a = merged_with_key(group.a_lines);
  group.b = merged_with_key(group.b_lines);
  return group;
}

void sort_by_change(std::vector<LineGroup>& groups) {
  std::ranges::stable_sort(groups, std::greater(),
                           [](const LineGroup& group) { return abs(group.delta()); });
}

}  // namespace laptime
