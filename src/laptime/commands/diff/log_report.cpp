#include "laptime/commands/diff/log_report.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/commands/diff/answer.h"
#include "laptime/commands/diff/kinds.h"
#include "laptime/commands/diff/stage_lines.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/comparability.h"
#include "laptime/commands/views/logged_steps.h"
#include "laptime/commands/views/step_charts.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/commands/views/waterfalls.h"

namespace laptime {
namespace {

Object logged_side_data(const StepStatistics& stats, Nanos judged) {
  Object data{{"name", stats.log.name},
              {"step_ns", stats.if_timed(judged)},
              {"steps", logged_steps_data(stats)}};
  append(data, logged_figures_data(stats));
  return data;
}

void add_side_notes(const char* side, const StepStatistics& stats,
                    std::vector<std::string>& lines) {
  lines.push_back(fmt::format("{}: {} ({})", side, stats.log.name, format_label(stats.log)));
  if (const std::string rates = rates_label(stats); !rates.empty()) {
    lines.push_back("   " + rates + ".");
  }
  if (const std::string steps = left_out_label(stats); !steps.empty()) {
    std::string line = "   Left out: " + steps;
    if (stats.timed && stats.warmup_excess) {
      line += "; warming up cost " + format_time(*stats.warmup_excess);
    }
    lines.push_back(line + ".");
  }
  if (stats.log.is_whole_run) lines.push_back("   " + whole_run_sentence(stats));
  for (const std::string& sentence : trend_sentences(stats)) lines.push_back("   " + sentence);
}

Paragraph logged_notes(const RunPair& pair, const LogDiff& diff) {
  Paragraph notes;
  add_side_notes("A", diff.a, notes.lines);
  add_side_notes("B", diff.b, notes.lines);
  if (diff.judgement.is_of_steps()) {
    notes.lines.push_back(change_sentence(diff.judgement));
  } else {
    notes.lines.emplace_back("The trace has no whole steps to compare.");
  }
  std::ranges::move(kind_sentences(diff.judgement), std::back_inserter(notes.lines));
  if (const auto text = found_steps_sentence(pair)) notes.lines.push_back(*text);
  std::ranges::move(caution_sentences(pair), std::back_inserter(notes.lines));
  return notes;
}

}  // namespace

Paragraph log_headline(const RunPair& pair, const Judgement& judgement) {
  const StepStatistics& a = *pair.a.steps;
  const StepStatistics& b = *pair.b.steps;
  const bool has_one_figure = pair.a.basis == Basis::kWall || pair.a.basis == Basis::kLatency ||
                              a.log.is_whole_run || b.log.is_whole_run;
  std::string unit = step_unit_text(a) + like_for_like_words(judgement);
  if (!has_one_figure || judgement.repeats[0] + judgement.repeats[1] > 0) {
    unit += " (" + step_counts(judgement, a.samples.size(), b.samples.size()) + ")";
  }
  return verdict_headline(judgement, pair.options.threshold, unit);
}

Report log_diff_report(const RunPair& pair, const LogDiff& diff, const ViewOptions& options) {
  const Judgement& judgement = diff.judgement;
  // The times in a log of rates alone are of no step, so programs are given none.
  const bool timed = diff.a.timed;
  Report report{.main_table = "lines", .warnings = diff.warnings};
  report.data =
      answer_data(pair, timed ? &judgement : nullptr, logged_side_data(diff.a, judgement.mean_a()),
                  logged_side_data(diff.b, judgement.mean_b()));
  List causes;
  List lines;
  List kinds;
  if (timed) {
    kinds = kind_changes_data(judgement, diff.a.kinds, diff.b.kinds);
    causes = stage_causes_data(diff.causes, diff.lines);
    lines = stage_lines_data(diff.lines);
  }
  append(report.data, {{"causes", std::move(causes)},
                       {"step_kinds", std::move(kinds)},
                       {"comparability", differences_data(pair.comparability, false)},
                       {"lines", std::move(lines)}});

  report.blocks.emplace_back(log_headline(pair, judgement));
  if (pair.gate) report.blocks.emplace_back(gate_paragraph(*pair.gate));
  if (options.with_page) {
    report.show(cautions_table(pair.comparability));
    report.show(diff_waterfall(diff));
  }
  if (judgement.verdict != Verdict::kSame || diff.causes.size() > 1) {
    report.show(causes_table(diff.causes, judgement.mean_delta(), options.top));
  }
  report.show(kind_changes_table(judgement, options.top));
  report.blocks.emplace_back(logged_notes(pair, diff));
  if (options.with_page) {
    report.show(
        step_chart({step_series("A", diff.a), step_series("B", diff.b)}, step_unit_text(diff.a)));
  }
  if (diff.lines.size() > 1) report.show(stage_lines_table("By stage", "stage", diff.lines));
  return report;
}

}  // namespace laptime
