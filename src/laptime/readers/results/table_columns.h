// What each column of a typed table holds, by its heading and its cells.
#pragma once

#include "laptime/readers/results/grid.h"

namespace laptime {

enum class ColumnUse : std::uint8_t {
  kIgnored,
  kNote,
  kLabel,
  kField,
  kStatus,
  kCount,
  kMetric,
  kStage,
  kOther
};

struct TableColumn {
  ColumnUse use = ColumnUse::kIgnored;
  std::string name;
  std::optional<TypedUnit> unit;  ///< The heading's.
  UnitKind dimension = UnitKind::kOther;
  Metric metric = Metric::kTime;
  std::string item;
  bool per_device = false;
  /// In a wide table, the field whose value its name is. Each such column is a run of its own.
  std::string series;
};

/// Durations such as "1:02:30" and "2m30s" become seconds. Throws, naming the cell, for "1:30"
/// under a heading that does not say whether that is minutes or hours.
Grid with_clock_times_in_seconds(Grid grid);

/// Throws if a time or a rate has no unit, or if there is neither.
std::vector<TableColumn> classify_columns(const Grid& grid, Warnings& warnings);

}  // namespace laptime
