#include "laptime/commands/compare/pace_compare_report.h"

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/logged_steps.h"
#include "laptime/commands/views/step_charts.h"
#include "laptime/commands/views/verdict.h"

namespace laptime {
namespace {

std::optional<double> device_seconds(const StepStatistics& stats) {
  const std::optional<double> devices = stats.log.setting.devices;
  return devices && stats.timed ? std::optional(to_double(stats.step) / 1e9 * *devices)
                                : std::nullopt;
}

Object logged_standing_data(const PaceStanding& run) {
  const StepStatistics& stats = run.stats;
  const bool has_causes = run.diff && stats.timed;
  Object row{{"name", run.name},
             {"path", stats.log.name},
             {"baseline", !run.diff},
             {"steps", stats.samples.size()},
             {"step_ns", stats.if_timed(stats.step)}};
  append(row, pace_figures_data(stats));
  append(row, {{"speedup", run.speedup},
               {"work_ratio", run.work},
               {"scaling_efficiency", run.efficiency},
               {"device_seconds", device_seconds(stats)},
               {"verdict", run.diff ? Value(name_of(run.diff->judgement.verdict)) : Value()},
               {"delta_ns", has_causes ? Value(run.diff->judgement.delta()) : Value()},
               {"stages", pace_stages_data(stats)},
               {"causes", has_causes ? causes_data(run.diff->causes, nullptr) : List{}}});
  return row;
}

Object logged_comparison_data(const PaceComparison& comparison) {
  List rows;
  List stages;
  for (const PaceStanding& run : comparison.rows) {
    rows.emplace_back(logged_standing_data(run));
    for (const Value& stage : pace_stages_data(run.stats)) {
      Object row{{"run", run.name}};
      append(row, *stage.as<Object>());
      stages.emplace_back(std::move(row));
    }
  }
  const PaceStanding& baseline = comparison.rows[comparison.baseline];
  return {{"command", "compare"},
          {"stage", baseline.stats.stage},
          {"baseline", baseline.name},
          {"rows", std::move(rows)},
          {"comparability", differences_data(comparison.comparability)},
          {"stages", std::move(stages)}};
}

Paragraph logged_headline(const PaceComparison& comparison) {
  const std::vector<PaceStanding>& runs = comparison.rows;
  const PaceStanding& best = *std::ranges::max_element(runs, {}, &PaceStanding::speedup);
  const VerdictOptions& options = runs[comparison.baseline == 0 ? 1 : 0].diff->options.verdict;
  std::vector<std::pair<std::string, Verdict>> others;
  for (const PaceStanding& run : runs) {
    if (&run == &best) continue;
    others.emplace_back(run.name, judge(best.stats, run.stats, options).verdict);
  }
  const bool same_work = std::ranges::none_of(comparison.comparability, [](const Difference& one) {
    return one.field == "work" || one.field == "global_batch";
  });
  return {{best.name +
           (same_work ? " is fastest: " : " has the shortest step, though not the same work: ") +
           format_time(best.stats.step) + pace_unit(best.stats) + ties_text(others)},
          Tone::kHeadline};
}

Table logged_standings(const PaceComparison& comparison) {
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
  const bool scales = std::ranges::any_of(comparison.rows, [](auto& run) {
    return run.diff && run.efficiency && run.stats.log.setting.devices;
  });
  for (const PaceStanding& run : comparison.rows) {
    const StepStatistics& stats = run.stats;
    const Value speedup = run.speedup ? Value(ratio_text(*run.speedup)) : Value();
    table.rows.push_back({run.name, stats.log.setting.devices, stats.step, stats.variation,
                          run.diff ? speedup : "baseline", scales ? run.efficiency : std::nullopt,
                          stats.tflops, stats.tokens_per_second, stats.mfu,
                          stats.if_timed(stats.warmup_excess)});
  }
  drop_empty_columns(table);
  return table;
}

Table logged_stages(const PaceComparison& comparison) {
  std::set<std::string> names;
  Table table{"Stages", {{"stage"}}};
  for (const PaceStanding& run : comparison.rows) {
    table.columns.push_back({run.name, Unit::kTime});
    for (const auto& stage : run.stats.stages) names.insert(stage.first);
  }
  for (const std::string& name : names) {
    List& row = table.rows.emplace_back(List{name});
    for (const PaceStanding& run : comparison.rows) {
      row.push_back(run.stats.stages.contains(name) ? Value(run.stats.stages.at(name)) : Value());
    }
  }
  return table;
}

Paragraph logged_remarks(const PaceComparison& comparison) {
  Paragraph notes;
  for (const RunDifference& difference : comparison.comparability) {
    if (difference.field == "devices") continue;  // which the table shows
    notes.lines.push_back(
        (difference.severity == Severity::kWarning ? "Not like for like: " : "Set-ups differ: ") +
        difference.message + ".");
  }
  for (const PaceStanding& run : comparison.rows) {
    for (const std::string& sentence : trend_sentences(run.stats)) {
      notes.lines.push_back(run.name + ": " + sentence);
    }
  }
  for (const PaceStanding& run : comparison.rows) {
    if (run.stats.log.is_whole_run) {
      notes.lines.push_back(run.name + ": " + whole_run_sentence(run.stats));
    }
  }
  notes.lines.emplace_back(
      "Times are means over steady steps, as each log gives them; rates are for each device.");
  return notes;
}

}  // namespace

Report compare_report(const PaceComparison& comparison, const ViewOptions& options) {
  Report report{
      logged_comparison_data(comparison),
      "rows",
      {logged_headline(comparison), logged_standings(comparison), logged_remarks(comparison)},
      comparison.warnings};
  std::vector<StepSeries> series;
  for (const PaceStanding& run : comparison.rows) {
    if (options.with_page) series.push_back(step_series(run.name, run.stats));
  }
  report.show(step_chart(std::move(series), pace_unit(comparison.rows[0].stats)));
  report.show(logged_stages(comparison));
  for (const PaceStanding& run : comparison.rows) {
    // Only what says more than the table does.
    if (!run.diff || (run.diff->causes.size() == 1 && run.diff->causes[0].where.place.empty())) {
      continue;
    }
    Table table = causes_table(run.diff->causes, run.diff->judgement.delta(), options.top, 1);
    table.title = verdict_title(run.diff->judgement, run.diff->options);
    report.show(std::move(table));
  }
  return report;
}

}  // namespace laptime
