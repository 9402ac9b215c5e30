// The pieces that reports on logs share.
#pragma once

#include "laptime/analysis/steps/statistics.h"
#include "laptime/report/report.h"

namespace laptime {

/// As `steps_data` for a trace.
Object pace_steps_data(const StepStatistics& stats);
/// Rates, memory and what the log states of its run.
Object pace_figures_data(const StepStatistics& stats);
/// Each stage's `name` and `ns`, the longest first.
List pace_stages_data(const StepStatistics& stats);

/// " per step", " per request" or " per 1,000 tokens on each device", and any stage.
std::string pace_unit(const StepStatistics& stats);
/// "135.87 TFLOP/s and 8,192 tokens/s on each device, 41% MFU"; or nothing.
std::string rates_label(const StepStatistics& stats);
/// "MaxText's step lines"
std::string format_label(const StepLog& log);
/// "2 warm-up steps"; or nothing.
std::string left_out_label(const StepStatistics& stats);
/// What a mean over a whole run leaves unknown.
std::string whole_run_sentence(const StepStatistics& stats);
/// Sentences on spikes and drift.
std::vector<std::string> trend_sentences(const StepStatistics& stats);

}  // namespace laptime
