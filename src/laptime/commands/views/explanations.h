// Causes and findings as they are shown in reports.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/explain/explanation.h"

namespace laptime {

/// Returns `summary`, `advice`, `where`, `evidence` and `confidence`.
Object explanation_data(const Explanation& explanation);
Value where_data(const Where& where);

/// Returns an empty table for `add_explanation`. It has no headings, and its last column wraps.
Table explanation_table(std::string title, Unit time_unit);

/// Adds a row with the explanation's time, its share of `whole` and its summary. Unless
/// `max_evidence` is 0, up to so many rows of evidence follow, then the place, then the advice.
void add_explanation(Table& table, const Explanation& explanation, Nanos whole,
                     std::size_t max_evidence);

}  // namespace laptime
