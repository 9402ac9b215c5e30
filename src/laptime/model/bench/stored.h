// Converts a BenchRun to and from its stored forms, JSON and CSV.
#pragma once

#include <functional>

#include "laptime/model/bench/rows.h"

namespace laptime::bench {

constexpr int kStoredVersion = 1;

Object bench_run_data(const BenchRun& run);
Object target_data(const Target& target);
Object ceilings_data(const BenchRun& run);
/// Returns the members of one row. All rows of the built-in operations have the same members.
Object row_data(const BenchRow& row, const BenchRun& run);

/// Reads what `bench_run_data` wrote. Throws for a later version, and for a row that cannot be
/// read.
BenchRun bench_run_from(const Value& document);

/// Gives the cells of a row of JSON or of CSV by their keys. A cell that is absent is empty.
struct Cells {
  std::function<std::string(const std::string& key)> text;
  std::function<std::optional<double>(const std::string& key)> number;
};

/// Adds a row to the run that it came from, and adds that run to `runs` if it is new.
void add_row(std::vector<BenchRun>& runs, const Cells& cells);

}  // namespace laptime::bench
