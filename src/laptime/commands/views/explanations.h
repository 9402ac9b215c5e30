// Causes and findings in reports.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/explain/explanation.h"

namespace laptime {

/// `summary`, `advice`, `evidence` and `where`.
Object explanation_data(const Explanation& explanation);
Value where_data(const Where& where);

/// A table without headings, whose last column wraps.
Table explanation_table(std::string title, Unit time_unit);

/// Adds the explanation's time, its share of `whole` and its summary; then up to `most_evidence`
/// rows of evidence, where it happened, and the advice.
void add_explanation(Table& table, const Explanation& explanation, Nanos whole,
                     std::size_t most_evidence);

}  // namespace laptime
