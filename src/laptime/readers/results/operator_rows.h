// What the rows of RL-Kernel's reports and those of `laptime bench` share. Each is one operator at
// one shape, and both have the same keys, so that they can be ranked together.
#pragma once

#include <functional>

#include "laptime/readers/results/grid.h"

namespace laptime {

/// A row whose cells are found by their keys, whether it is in JSON or in CSV.
struct NamedRow {
  std::function<std::string(const std::string& key)> text;  ///< Empty for a cell that is absent.
  std::function<std::optional<double>(const std::string& key)> number;
};

/// Returns a view of each row of the grid, which must outlive them.
std::vector<NamedRow> named_rows(const Grid& grid);

/// Tells whether a file begins as a CSV of such rows that also has these columns.
bool is_operator_csv(std::string_view opening, std::initializer_list<std::string_view> columns);

Run operator_result(const NamedRow& row);

}  // namespace laptime
