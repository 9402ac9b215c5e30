// The cells of a table's row, and the words that people write in them in place of a figure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laptime/model/record/record.h"

namespace laptime {

/// Returns a cell without Markdown's bold marks and the space around it.
std::string plain_cell(std::string_view cell);
/// Splits one line into plain cells, without their quotes.
std::vector<std::string> cells_of(std::string_view line, char delimiter);

/// Returns a column's heading as a key, without its unit: "mean_ttft" for "Mean TTFT (ms)".
std::string key_of_heading(const std::string& heading);
/// Returns a cell as an error message shows it: printable, and not too long.
std::string cell_in_message(std::string_view cell);

/// Tells whether a cell is empty, or holds "-", "N/A" or the like.
bool is_blank_cell(std::string_view cell);
/// Tells whether a row that begins with this cell sums up the others: "Total", "Average".
bool is_total_label(std::string_view cell);
/// Returns the status that "OOM", "failed (NCCL)" and their like stand for.
std::optional<RunStatus> status_in(std::string_view cell);

}  // namespace laptime
