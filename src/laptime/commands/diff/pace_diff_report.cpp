#include "laptime/commands/diff/pace_diff_report.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/logged_steps.h"
#include "laptime/commands/views/step_charts.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/commands/views/waterfalls.h"

namespace laptime {
namespace {

Object logged_side_data(const StepStatistics& stats, Nanos judged) {
  Object data{{"name", stats.log.name},
              {"step_ns", stats.if_timed(judged)},
              {"steps", pace_steps_data(stats)}};
  append(data, pace_figures_data(stats));
  return data;
}

std::string stage_id(const StageLine& line) {
  return line.stage.empty() ? "step" : "stage|" + line.stage;
}

List stage_lines_data(const PaceDiff& diff) {
  List rows;
  for (const StageLine& line : diff.lines) {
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

void add_side_notes(const char* side, const StepStatistics& stats,
                    std::vector<std::string>& lines) {
  lines.push_back(fmt::format("{}: {} ({})", side, stats.log.name, format_label(stats.log)));
  if (const std::string rates = rates_label(stats); !rates.empty()) {
    lines.push_back("   " + rates + ".");
  }
  if (const std::string steps = left_out_label(stats); !steps.empty()) {
    const bool costs = stats.timed && stats.warmup_excess;
    lines.push_back("   Left out: " + steps +
                    (costs ? "; warming up cost " + format_time(*stats.warmup_excess) : "") + ".");
  }
  if (stats.log.is_whole_run) lines.push_back("   " + whole_run_sentence(stats));
  for (const std::string& sentence : trend_sentences(stats)) lines.push_back("   " + sentence);
}

Paragraph logged_notes(const PaceDiff& diff) {
  Paragraph notes;
  add_side_notes("A", diff.a, notes.lines);
  add_side_notes("B", diff.b, notes.lines);
  const bool sound = !diff.judgement.damaged && !diff.judgement.arbitrary_cuts;
  notes.lines.push_back(sound ? change_sentence(diff.judgement)
                              : "The trace has no whole steps to compare.");
  for (const Difference& difference : diff.comparability) {
    notes.lines.push_back(
        (difference.severity == Severity::kWarning ? "Not like for like: " : "Also, ") +
        difference.message + ".");
  }
  return notes;
}

Table stage_lines_table(const PaceDiff& diff) {
  Table table{"By stage",
              {{"change", Unit::kChange}, {"A", Unit::kTime}, {"B", Unit::kTime}, {"stage"}}};
  for (const StageLine& line : diff.lines) {
    table.rows.push_back(
        {line.delta(), line.a, line.b, line.stage.empty() ? "(the rest)" : line.stage});
  }
  return table;
}

}  // namespace

Report diff_report(const PaceDiff& diff, const ViewOptions& options) {
  const Judgement& judgement = diff.judgement;
  const bool timed = diff.a.timed;
  std::vector<std::string> ids;
  ids.reserve(diff.lines.size());
  for (const StageLine& line : diff.lines) ids.push_back(stage_id(line));
  List differences;
  for (const Difference& difference : diff.comparability) {
    differences.emplace_back(difference_data(difference));
  }
  Report report{.main_table = "lines", .warnings = diff.warnings};
  report.data = {{"command", "diff"},
                 {"verdict", name_of(judgement.verdict)},
                 {"stage", diff.a.stage},
                 {"a", logged_side_data(diff.a, judgement.a)},
                 {"b", logged_side_data(diff.b, judgement.b)},
                 {"delta_ns", diff.a.if_timed(judgement.delta())},
                 {"ratio", judgement.ratio()},
                 {"interval", timed ? interval_data(judgement) : Value()},
                 {"threshold", diff.options.verdict.threshold},
                 {"gate", gate_data(diff.gate)},
                 {"causes", timed ? causes_data(diff.causes, &ids) : List{}},
                 {"comparability", std::move(differences)},
                 {"lines", timed ? stage_lines_data(diff) : List{}}};
  const bool once_each = (diff.a.log.format == kWallTime || diff.a.log.format == kRequestLatency ||
                          diff.a.log.is_whole_run || diff.b.log.is_whole_run) &&
                         judgement.repeats[0] + judgement.repeats[1] == 0;
  const std::string counts =
      once_each ? ""
                : " (" + step_counts(judgement, diff.a.samples.size(), diff.b.samples.size()) + ")";
  report.blocks.emplace_back(
      verdict_headline(judgement, diff.options.verdict.threshold, pace_unit(diff.a) + counts));
  if (diff.gate) report.blocks.emplace_back(gate_paragraph(*diff.gate));
  if (options.with_page) {
    report.show(cautions_table(diff.comparability));
    report.show(diff_waterfall(diff));
  }
  Table causes = causes_table(diff.causes, judgement.delta(), options.top);
  if (!causes.rows.empty() && (judgement.verdict != Verdict::kSame || diff.causes.size() > 1)) {
    report.blocks.emplace_back(std::move(causes));
  }
  report.blocks.emplace_back(logged_notes(diff));
  if (options.with_page) {
    report.show(
        step_chart({step_series("A", diff.a), step_series("B", diff.b)}, pace_unit(diff.a)));
  }
  if (diff.lines.size() > 1) report.blocks.emplace_back(stage_lines_table(diff));
  return report;
}

}  // namespace laptime
