#include "laptime/commands/diff/figure_report.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/commands/compare/ranking_summary.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/diff/answer.h"
#include "laptime/commands/diff/stage_lines.h"
#include "laptime/commands/views/comparability.h"
#include "laptime/commands/views/logged_steps.h"
#include "laptime/commands/views/verdict.h"

namespace laptime {
namespace {

Object result_data(const Run& run) {
  Object data{{"name", run.source}, {"format", run.format}, {"item", run.item}, {"runs", run.runs}};
  append(data, figures_data(run));
  // A record has the keys of a log too, whatever it is compared by.
  const Run* whole = run.timed_by(Basis::kLatency);
  if (whole == nullptr) whole = run.timed_by(Basis::kWall);
  if (whole == nullptr) return data;
  data.push_back({"steps", logged_steps_data(*whole->steps)});
  return united(std::move(data), logged_figures_data(*whole->steps));
}

/// Most results do not divide their time, so the whole of it is one line, with no cause.
LoadDiff undivided_change(const std::optional<Judgement>& times) {
  if (!times) return {};
  Cause other{{.time = times->delta(),
               .summary = "A benchmark's result does not show why",
               .advice = "Record a trace of each run, and diff those."}};
  other.claims[0] = other.time;
  return {{{"", times->a, times->b}}, {other}};
}

Paragraph result_notes(const RunPair& pair) {
  Paragraph notes;
  for (const Run* run : {&pair.a, &pair.b}) {
    notes.lines.push_back(
        fmt::format("{}: {} ({})", run->name, printable(run->source), run->format));
  }
  if (const std::optional<RatioInterval> interval = pair.comparison.interval) {
    notes.lines.push_back(fmt::format("B takes {} to {} as long as A (95% interval{}).",
                                      ratio_text(interval->low), ratio_text(interval->high),
                                      pair.comparison.between_runs ? " between processes" : ""));
  }
  return notes;
}

Table figures_table(const RunPair& pair) {
  Table table{"Figures",
              {{"figure"}, {"A", Unit::kNumber}, {"B", Unit::kNumber}, {"B/A", Unit::kNumber}}};
  for (const auto& [metric, in_a] : pair.a.figures) {
    const std::optional<double> in_b = pair.b.value(metric);
    if (!in_b || in_a.value <= 0) continue;
    const Column column = metric_column(metric);
    table.rows.push_back({column.heading, cell_text(metric_cell(pair.a, metric), column.unit),
                          cell_text(metric_cell(pair.b, metric), column.unit),
                          ratio_text(*in_b / in_a.value)});
  }
  return table;
}

}  // namespace

Paragraph figure_headline(const RunPair& pair) {
  const Comparison& comparison = pair.comparison;
  const Unit unit = metric_column(comparison.metric).unit;
  return verdict_headline(comparison.verdict, size_of_change(comparison.ratio.value()),
                          pair.options.threshold,
                          cell_text(metric_cell(pair.a, comparison.metric), unit) + " -> " +
                              metric_text(pair.b, comparison.metric));
}

Report figure_diff_report(const RunPair& pair, const std::optional<LoadDiff>& of_requests,
                          const ViewOptions& options) {
  const std::optional<double> time_a = pair.a.value(Metric::kTime);
  const std::optional<double> time_b = pair.b.value(Metric::kTime);
  std::optional<Judgement> of_times;
  if (time_a && time_b) of_times = {.a = to_nanos(*time_a * 1e9), .b = to_nanos(*time_b * 1e9)};
  if (pair.comparison.of_steps) of_times = pair.comparison.of_steps;
  const LoadDiff change = of_requests.value_or(undivided_change(of_times));
  Report report{
      answer_data(pair, of_times ? &*of_times : nullptr, result_data(pair.a), result_data(pair.b)),
      "lines"};
  append(report.data, {{"causes", stage_causes_data(change.causes, change.lines)},
                       {"comparability", differences_data(pair.comparability, false)},
                       {"lines", stage_lines_data(change.lines)}});
  report.blocks.emplace_back(figure_headline(pair));
  if (pair.gate) report.blocks.emplace_back(gate_paragraph(*pair.gate));
  if (of_requests) {
    report.show(load_causes_table(change, options.top));
    report.show(stage_lines_table("By part of a request", "part", change.lines));
  }
  report.show(result_notes(pair));
  report.show(comparability_table(pair.comparability, {}, options.top));
  report.show(figures_table(pair));
  return report;
}

}  // namespace laptime
