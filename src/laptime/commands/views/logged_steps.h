// The pieces that reports on a log's steps share.
#pragma once

#include "laptime/analysis/steps/statistics.h"
#include "laptime/report/report.h"

namespace laptime {

/// Returns the members that `steps_data` gives for a trace.
Object logged_steps_data(const StepStatistics& stats);
/// Returns rates, memory and what the log states of its run.
Object logged_figures_data(const StepStatistics& stats);
/// Returns each stage's `name` and `ns`, the longest first.
List logged_stages_data(const StepStatistics& stats);

/// Returns " per step", " per request", " per 1,000 tokens on each device" or the like, with any
/// stage.
std::string step_unit_text(const StepStatistics& stats);
/// Returns "135.87 TFLOP/s and 8,192 tokens/s on each device, 41% MFU", as far as those are known.
std::string rates_label(const StepStatistics& stats);
/// Says what the steps were read from: "MaxText's step lines".
std::string format_label(const StepLog& log);
/// Counts the steps that means leave out: "2 warm-up steps". It is empty if there are none.
std::string left_out_label(const StepStatistics& stats);
/// Says what a mean over a whole run leaves unknown.
std::string whole_run_sentence(const StepStatistics& stats);
/// Returns a sentence on spikes and one on drift, where the log has those.
std::vector<std::string> trend_sentences(const StepStatistics& stats);

}  // namespace laptime
