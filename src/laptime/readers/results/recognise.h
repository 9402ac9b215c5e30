// Tells benchmarks' files from all others, by what each format in the table says of itself.
#pragma once

#include "laptime/readers/results/format_table.h"

namespace laptime {

/// Returns the format that has this file to itself, or null if there is none.
const ResultFormat* whole_file_format(std::string_view head);

/// Tells whether the JSON has both keys of any format's pair.
bool has_result_keys(std::string_view json);

}  // namespace laptime
