// Comparability in reports.
#pragma once

#include <span>

#include "laptime/compare/notes.h"
#include "laptime/report/report.h"

namespace laptime {

/// Returns what people are shown before a note.
const char* severity_word(Severity severity);

/// Returns rows of `field`, `severity` and `message`; and `run` before them, if `with_run`.
List differences_data(std::span<const RunDifference> notes, bool with_run = true);

/// For a page, where they must stand above the charts: the notes that are not mere information.
Table cautions_table(std::span<const RunDifference> notes);

/// Returns a sentence for each caution, and one that begins with `lead` for all the lesser notes.
/// Of those, it leaves out the fields that the report `shows_elsewhere`.
std::vector<std::string> comparability_sentences(std::span<const RunDifference> notes,
                                                 const std::string& lead,
                                                 const std::vector<std::string>& shows_elsewhere);

/// Returns "model and dataset, for every run; device, for a", or nothing if nothing is unknown.
std::string unknowns_text(std::span<const RunDifference> notes);

}  // namespace laptime
