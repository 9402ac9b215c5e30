#include "laptime/commands/compare/ranking_data.h"

#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/comparability.h"

namespace laptime {
namespace {

List named_times_data(const std::vector<NamedFigure>& stages) {
  List rows;
  for (const auto& [name, figure] : stages) {
    rows.emplace_back(Object{{"name", name}, {"ns", to_nanos(figure.value * 1e9)}});
  }
  return rows;
}

Object speedup_data(const Ranking& ranking, const RankedRun& entry) {
  Value low;
  Value high;
  Value between;
  const Comparison* answer = ranking.answer_for(entry);
  if (const std::optional<RatioInterval> interval = speedup_interval(ranking, entry)) {
    low = interval->low;
    high = interval->high;
    between = answer->between_runs ? "processes" : "samples";
  }
  Value verdict;
  Value ratio;
  Value like_for_like;
  if (answer != nullptr) {
    verdict = name_of(answer->verdict);
    ratio = answer->ratio_of_means();
    like_for_like = answer->like_for_like_ratio();
  }
  return {{"speedup", entry.speedup},        {"speedup_low", std::move(low)},
          {"speedup_high", std::move(high)}, {"interval_between", std::move(between)},
          {"verdict", std::move(verdict)},   {"scaling_efficiency", entry.efficiency},
          {"ratio", std::move(ratio)},       {"like_for_like_ratio", std::move(like_for_like)}};
}

Object entry_data(const Ranking& ranking, const RankedRun& entry) {
  const Run& run = entry.run;
  const RunGroup& group = ranking.groups[entry.group];
  const bool of_tokens = group.unit == "token";
  Object row{{"name", run.name},
             {"path", run.source},
             {"format", null_if_empty(run.format)},
             {"group", entry.group},
             {"workload", null_if_empty(group.name)},
             {"baseline", ranking.is_baseline(entry)},
             {"status", name_of(run.status)},
             {"reason", null_if_empty(run.reason)},
             {"extrapolated", entry.extrapolated()},
             {"replicas", integer_if_whole(run.replicas)},
             {"runs", run.runs},
             {"devices", integer_if_whole(entry.devices)},
             {"device", null_if_empty(run.text("device"))},
             {"setup", null_if_empty(entry.setup)},
             {"item", run.item},
             {"metric", group.metric ? Value(name_of(*group.metric)) : Value()}};
  append(row, speedup_data(ranking, entry));
  append(row, figures_data(run));
  List facts;
  for (const auto& [name, fact] : run.facts) {
    if (name != "timed" && fact.role != FactRole::kCapture) {
      facts.emplace_back(
          Object{{"name", name}, {"role", name_of(fact.role)}, {"value", fact.value}});
    }
  }
  List others;
  for (const auto& [name, figure] : run.others) {
    others.emplace_back(Object{{"name", name}, {"value", figure.value}});
  }
  Value dollars_per_item;
  if (entry.price && entry.device_seconds) {
    dollars_per_item = *entry.price / 3600 * *entry.device_seconds;
  }
  append(row, {{"completed", integer_if_whole(run.completed)},
               {"failed", integer_if_whole(run.failed)},
               {"device_seconds", entry.device_seconds},
               {"unit", group.unit},
               {"per_device_second", entry.per_device},
               {"price", entry.price},
               {"per_dollar", entry.per_dollar},
               {"dollars_per_million_tokens", of_tokens ? cost_of(ranking, entry) : std::nullopt},
               {"dollars_per_item", dollars_per_item},
               {"per_joule", entry.per_joule},
               {"pareto", entry.on_front},
               {"stages", named_times_data(run.stages)},
               {"fields", std::move(facts)},
               {"others", std::move(others)}});
  return row;
}

}  // namespace

Object ranking_data(const Ranking& ranking) {
  List rows;
  List stages;
  for (const RankedRun& entry : ranking.entries) {
    rows.emplace_back(entry_data(ranking, entry));
    for (const Value& stage : named_times_data(entry.run.stages)) {
      Object row{{"run", entry.run.name}, {"group", entry.group}};
      append(row, *stage.as<Object>());
      stages.emplace_back(std::move(row));
    }
  }
  List groups;
  for (const RunGroup& group : ranking.groups) {
    groups.emplace_back(Object{{"workload", null_if_empty(group.name)},
                               {"baseline", ranking.entries[group.baseline].run.name},
                               {"runs", group.members.size()}});
  }
  return {
      {"command", "compare"},
      {"baseline",
       ranking.entries[ranking.groups[ranking.entries[ranking.baseline].group].baseline].run.name},
      {"rows", std::move(rows)},
      {"comparability", differences_data(ranking.comparability)},
      {"groups", std::move(groups)},
      {"stages", std::move(stages)}};
}

}  // namespace laptime
