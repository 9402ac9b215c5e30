#include "laptime/commands/diff/stage_lines.h"

#include "laptime/commands/views/causes.h"

namespace laptime {
namespace {

std::string stage_id(const StageLine& line) {
  return line.stage.empty() ? "step" : "stage|" + line.stage;
}

}  // namespace

List stage_lines_data(std::span<const StageLine> lines) {
  List rows;
  for (const StageLine& line : lines) {
    rows.emplace_back(Object{{"id", stage_id(line)},
                             {"category", {}},
                             {"operation", {}},
                             {"shapes", {}},
                             {"scope", line.stage},
                             {"a_ns", line.a},
                             {"b_ns", line.b},
                             {"delta_ns", line.delta()}});
  }
  return rows;
}

List stage_causes_data(std::span<const Cause> causes, std::span<const StageLine> lines) {
  std::vector<std::string> ids;
  std::ranges::transform(lines, std::back_inserter(ids), stage_id);
  return causes_data(causes, &ids);
}

Table stage_lines_table(std::string title, std::string noun, std::span<const StageLine> lines) {
  Table table{
      std::move(title),
      {{"change", Unit::kChange}, {"A", Unit::kTime}, {"B", Unit::kTime}, {std::move(noun)}}};
  for (const StageLine& line : lines) {
    if (line.a == 0ns && line.b == 0ns) continue;
    table.rows.push_back(
        {line.delta(), line.a, line.b, line.stage.empty() ? "(the rest)" : line.stage});
  }
  return table;
}

Table load_causes_table(const LoadDiff& diff, std::optional<std::size_t> top) {
  if (diff.causes.size() == 1) return {};
  Nanos change{};
  for (const StageLine& line : diff.lines) change += line.delta();
  Table table = causes_table(diff.causes, change, top);
  table.title = "In a request's mean latency";
  return table;
}

}  // namespace laptime
