// The percentiles in a load's report, and how sure they are.
#pragma once

#include "laptime/measure/load/figures.h"
#include "laptime/report/report.h"

namespace laptime {

/// Returns a time as a table's cell shows it.
std::string time_words(std::optional<double> nanoseconds);

Table latency_table(const LoadFigures& figures, const LoadPlan& plan);
Table intervals_table(const LoadFigures& figures, const LoadPlan& plan);

/// Says why, if P99 of the latency or of the TTFT is unsure.
std::optional<std::string> unsure_tail_sentence(const LoadFigures& figures);

}  // namespace laptime
