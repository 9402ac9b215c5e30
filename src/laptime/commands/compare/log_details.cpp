#include "laptime/commands/compare/log_details.h"

#include <set>

#include "laptime/base/json.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/comparability.h"
#include "laptime/commands/views/logged_steps.h"
#include "laptime/commands/views/step_charts.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/compare/explanation.h"
#include "laptime/compare/work.h"

namespace laptime {
namespace {

std::optional<LogDiff> log_diff_of(const Ranking& ranking, const RankedRun& entry) {
  if (!entry.comparison) return std::nullopt;
  return explain_by_logs(ranking.entries[entry.against].run, entry.run, *entry.comparison,
                         ranking.options.verdict);
}

Object logged_entry_data(const Ranking& ranking, const RankedRun& entry,
                         const std::optional<LogDiff>& diff) {
  const StepStatistics& steps = *entry.run.steps;
  Object row{{"name", entry.run.name},
             {"path", entry.run.source},
             {"baseline", ranking.is_baseline(entry)},
             {"steps", steps.samples.size()},
             {"step_ns", steps.if_timed(steps.step)}};
  append(row, logged_figures_data(steps));
  const Run& other = ranking.entries[entry.against].run;
  Value delta;
  List causes;
  if (diff && steps.timed) {
    delta = diff->judgement.mean_delta();
    causes = causes_data(diff->causes, nullptr);
  }
  append(row, {{"work_ratio", &other == &entry.run ? 1.0 : work_ratio(other, entry.run)},
               {"delta_ns", std::move(delta)},
               {"stages", logged_stages_data(steps)},
               {"causes", std::move(causes)}});
  return row;
}

List all_stages_data(const Ranking& ranking) {
  List stages;
  for (const RankedRun& entry : ranking.entries) {
    for (const Value& stage : logged_stages_data(*entry.run.steps)) {
      Object row{{"run", entry.run.name}};
      append(row, members_of(stage));
      stages.emplace_back(std::move(row));
    }
  }
  return stages;
}

Paragraph logged_headline(const Ranking& ranking) {
  const RankedRun& best = *std::ranges::max_element(ranking.entries, {}, &RankedRun::speedup);
  std::vector<const RankedRun*> others;
  for (const RankedRun& entry : ranking.entries) others.push_back(&entry);
  const bool same_work = std::ranges::none_of(ranking.comparability, [](const Difference& note) {
    return note.severity != Severity::kInfo &&
           (note.field == "work" || note.field == "global_batch");
  });
  const StepStatistics& steps = *best.run.steps;
  return {{best.run.name + best_step_words(same_work) + format_time(steps.step) +
           step_unit_text(steps) + ties_text(ranking, best, others)},
          Tone::kHeadline};
}

Table logged_standings(const Ranking& ranking) {
  Table table{"",
              {{"run"},
               {"devices", Unit::kNumber},
               {"step", Unit::kTime},
               {"variation", Unit::kPercent},
               {"speed-up", Unit::kNumber},
               {"efficiency", Unit::kPercent},
               {"TFLOP/s", Unit::kNumber},
               {"tokens/s", Unit::kNumber},
               {"MFU", Unit::kPercent},
               {"warm-up", Unit::kTime}}};
  const bool shows_efficiency = std::ranges::any_of(ranking.entries, [&](const RankedRun& entry) {
    return !ranking.is_baseline(entry) && entry.efficiency && entry.devices;
  });
  for (const RankedRun& entry : ranking.entries) {
    const StepStatistics& steps = *entry.run.steps;
    table.rows.push_back({entry.run.name, entry.devices, steps.step, steps.variation,
                          speedup_cell(ranking, entry),
                          shows_efficiency ? entry.efficiency : std::nullopt, steps.tflops,
                          steps.tokens_per_second, steps.mfu, steps.if_timed(steps.warmup_excess)});
  }
  drop_empty_columns(table);
  return table;
}

Table logged_stages(const Ranking& ranking) {
  std::set<std::string> names;
  Table table{"Stages", {{"stage"}}};
  for (const RankedRun& entry : ranking.entries) {
    table.columns.push_back({entry.run.name, Unit::kTime});
    for (const auto& stage : entry.run.steps->stages) names.insert(stage.first);
  }
  for (const std::string& name : names) {
    List& row = table.rows.emplace_back(List{name});
    for (const RankedRun& entry : ranking.entries) {
      const std::map<std::string, Nanos>& stages = entry.run.steps->stages;
      row.push_back(stages.contains(name) ? Value(stages.at(name)) : Value());
    }
  }
  return table;
}

Paragraph logged_remarks(const Ranking& ranking) {
  Paragraph notes{comparability_sentences(ranking.comparability, "Set-ups differ: ", {"devices"})};
  for (const RankedRun& entry : ranking.entries) {
    for (const std::string& sentence : trend_sentences(*entry.run.steps)) {
      notes.lines.push_back(entry.run.name + ": " + sentence);
    }
  }
  for (const RankedRun& entry : ranking.entries) {
    if (entry.run.steps->log.is_whole_run) {
      notes.lines.push_back(entry.run.name + ": " + whole_run_sentence(*entry.run.steps));
    }
  }
  notes.lines.emplace_back(
      "Times are means over steady steps, as each log gives them; rates are for each device.");
  return notes;
}

}  // namespace

RankingDetails log_details(const Ranking& ranking, const ViewOptions& options) {
  const StepStatistics& baseline = *ranking.entries[ranking.baseline].run.steps;
  RankingDetails details;
  Report& report = details.report;
  report.data = {{"stage", baseline.stage}, {"stages", all_stages_data(ranking)}};
  report.blocks = {logged_headline(ranking), logged_standings(ranking), logged_remarks(ranking)};
  std::vector<StepSeries> series;
  for (const RankedRun& entry : ranking.entries) {
    if (options.with_page) series.push_back(step_series(entry.run.name, *entry.run.steps));
  }
  report.show(step_chart(std::move(series), step_unit_text(baseline)));
  report.show(logged_stages(ranking));
  for (const RankedRun& entry : ranking.entries) {
    const std::optional<LogDiff> diff = log_diff_of(ranking, entry);
    details.rows.push_back(logged_entry_data(ranking, entry, diff));
    // Causes are shown only where they say more than the table does.
    if (!diff || (diff->causes.size() == 1 && diff->causes[0].where.place.empty())) continue;
    Table table = causes_table(diff->causes, diff->judgement.mean_delta(), options.top, 1);
    table.title = verdict_title(diff->judgement, diff->options);
    report.show(std::move(table));
  }
  return details;
}

}  // namespace laptime
