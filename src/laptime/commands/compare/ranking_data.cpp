#include "laptime/commands/compare/ranking_data.h"

#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/causes.h"

namespace laptime {
namespace {

List named_times_data(const std::vector<NamedFigure>& stages) {
  List rows;
  for (const auto& [name, figure] : stages) {
    rows.emplace_back(Object{{"name", name}, {"ns", to_nanos(figure.value * 1e9)}});
  }
  return rows;
}

Object speedup_data(const Contender& entry, bool is_baseline) {
  const std::optional<Speedup>& speedup = entry.speedup;
  const bool has_interval = speedup && speedup->interval;
  const char* between = speedup && speedup->between_runs ? "processes" : "samples";
  return {{"speedup", speedup ? Value(speedup->ratio) : Value()},
          {"speedup_low", has_interval ? Value(speedup->interval->first) : Value()},
          {"speedup_high", has_interval ? Value(speedup->interval->second) : Value()},
          {"interval_between", has_interval ? Value(between) : Value()},
          {"verdict", speedup && !is_baseline ? Value(name_of(speedup->verdict)) : Value()},
          {"scaling_efficiency", entry.efficiency}};
}

Object figures_data(const Run& result) {
  Object data{{"step_ns", metric_cell(result, Metric::kTime)}};
  for (std::size_t i = 0; i < kNames<Metric>.size(); ++i) {
    const auto metric = static_cast<Metric>(i);
    data.push_back({std::string(name_of(metric)) + (is_time(metric) ? "_ns" : ""),
                    metric_cell(result, metric)});
  }
  return data;
}

Object entry_data(const Ranking& ranking, const Contender& entry) {
  const Run& result = entry.result;
  const RunGroup& group = ranking.groups[entry.group];
  const bool is_baseline = &entry == &ranking.entries[group.baseline];
  const bool of_tokens = group.unit == "token";
  Object row{{"name", result.name},
             {"path", result.source},
             {"format", or_null(result.format)},
             {"group", entry.group},
             {"workload", or_null(group.name)},
             {"baseline", is_baseline},
             {"status", name_of(result.status)},
             {"reason", or_null(result.reason)},
             {"extrapolated", entry.extrapolated()},
             {"replicas", tidy(result.replicas)},
             {"runs", result.runs},
             {"devices", tidy(entry.devices)},
             {"device", or_null(result.text("device"))},
             {"setup", or_null(entry.setup)},
             {"item", result.item},
             {"metric", group.metric ? Value(name_of(*group.metric)) : Value()}};
  append(row, speedup_data(entry, is_baseline));
  append(row, figures_data(result));
  List facts;
  for (const auto& [name, field] : result.facts) {
    if (name != "timed") {
      facts.emplace_back(
          Object{{"name", name}, {"role", name_of(field.role)}, {"value", field.value}});
    }
  }
  List others;
  for (const auto& [name, figure] : result.others) {
    others.emplace_back(Object{{"name", name}, {"value", figure.value}});
  }
  append(row, {{"completed", tidy(result.completed)},
               {"failed", tidy(result.failed)},
               {"device_seconds", entry.device_seconds},
               {"unit", group.unit},
               {"per_device_second", entry.per_device},
               {"price", entry.price},
               {"per_dollar", entry.per_dollar},
               {"dollars_per_million_tokens", of_tokens ? cost_of(ranking, entry) : std::nullopt},
               {"dollars_per_item", entry.price && entry.device_seconds
                                        ? Value(*entry.price / 3600 * *entry.device_seconds)
                                        : Value()},
               {"per_joule", entry.per_joule},
               {"pareto", entry.on_front},
               {"stages", named_times_data(result.stages)},
               {"fields", std::move(facts)},
               {"others", std::move(others)}});
  return row;
}

}  // namespace

Object ranking_data(const Ranking& ranking) {
  List rows;
  List stages;
  for (const Contender& entry : ranking.entries) {
    rows.emplace_back(entry_data(ranking, entry));
    for (const Value& stage : named_times_data(entry.result.stages)) {
      Object row{{"run", entry.result.name}, {"group", entry.group}};
      append(row, *stage.as<Object>());
      stages.emplace_back(std::move(row));
    }
  }
  List groups;
  for (const RunGroup& group : ranking.groups) {
    groups.emplace_back(Object{{"workload", or_null(group.name)},
                               {"baseline", ranking.entries[group.baseline].result.name},
                               {"runs", group.members.size()}});
  }
  return {
      {"command", "compare"},
      {"baseline", ranking.entries[ranking.groups[ranking.entries[ranking.baseline].group].baseline]
                       .result.name},
      {"rows", std::move(rows)},
      {"comparability", differences_data(ranking.comparability)},
      {"groups", std::move(groups)},
      {"stages", std::move(stages)}};
}

}  // namespace laptime
