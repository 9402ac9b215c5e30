#include "laptime/explain/features/line_group.h"

namespace laptime {
namespace {

Line merged_with_key(const Lines& lines) {
  if (lines.size() == 1) return *lines[0];
  Line line = merged(lines);
  line.key = common_key(lines);
  return line;
}

}  // namespace

bool LineGroup::all(const std::function<bool(const Line&)>& holds) const {
  const auto holds_of = [&](const Line* line) { return holds(*line); };
  return std::ranges::all_of(a_lines, holds_of) && std::ranges::all_of(b_lines, holds_of);
}

bool LineGroup::any(const std::function<bool(const Line&)>& holds) const {
  return !all([&](const Line& line) { return !holds(line); });
}

LineGroup make_line_group(std::span<const DiffLine> lines, std::vector<std::size_t> members,
                          const Thresholds& thresholds) {
  LineGroup group{std::move(members)};
  for (const std::size_t member : group.members) {
    std::ranges::copy(lines[member].a.lines, std::back_inserter(group.a_lines));
    std::ranges::copy(lines[member].b.lines, std::back_inserter(group.b_lines));
  }
  group.a = merged_with_key(group.a_lines);
  group.b = merged_with_key(group.b_lines);
  group.same_calls = is_near(group.a.calls, group.b.calls, thresholds.same_calls_tolerance);
  return group;
}

}  // namespace laptime
