// Decides what each column of a typed table holds, by its heading and its cells.
#pragma once

#include "laptime/readers/results/grid.h"
#include "laptime/readers/results/llama_bench.h"

namespace laptime {

enum class ColumnUse : std::uint8_t {
  kIgnored,
  kNote,    ///< Free text.
  kLabel,   ///< The row's name.
  kFact,    ///< One of the run's facts.
  kStatus,  ///< Whether the run passed.
  kCount,   ///< Of replicas, of completed or failed requests, or of warm-up runs.
  kMetric,  ///< A figure that runs are compared by.
  kStage,   ///< The time of a part of the run.
  kOther,   ///< A figure that is only shown.
};

constexpr bool holds_numbers(ColumnUse use) {
  return use == ColumnUse::kCount || use == ColumnUse::kMetric || use == ColumnUse::kStage ||
         use == ColumnUse::kOther;
}

struct TableColumn {
  ColumnUse use = ColumnUse::kIgnored;
  std::string name;
  std::optional<TypedUnit> unit;          ///< As the heading states it.
  UnitKind dimension = UnitKind::kOther;  ///< By the heading, or else by the cells.
  Metric metric = Metric::kTime;          ///< Only for kMetric.
  std::string item;                       ///< What a time or a rate is of: "image", "step".
  bool per_device = false;
  /// In a wide table, the fact that `name` is a value of: "device", for a column "H100 (ms)". Each
  /// such column is a run of its own.
  std::string series;
};

/// Rewrites durations such as "1:02:30" and "2m30s" as seconds. Throws, naming the cell, for "1:30"
/// under a heading that does not say whether that is minutes or hours.
Grid with_clock_times_in_seconds(Grid grid);

/// Throws if a time or a rate has no unit, or if the table has neither.
std::vector<TableColumn> classify_columns(const Grid& grid, Warnings& warnings);

}  // namespace laptime
