// A run as JSON and CSV have it, and back.
#pragma once

#include "laptime/model/bench/rows.h"

namespace laptime::bench {

constexpr int kStoredVersion = 1;

Object run_data(const BenchRun& run);
Object target_data(const Target& target);
Object ceilings_data(const BenchRun& run);
/// The members of one row. All rows of the built-in operations have the same ones.
Object row_data(const BenchRow& row, const BenchRun& run);

/// Throws for a later version, and for a row that cannot be read.
BenchRun run_from(const Value& document);

/// A row of JSON or of CSV. What is absent is empty.
struct Cells {
  std::function<std::string(const std::string& key)> text;
  std::function<std::optional<double>(const std::string& key)> number;
};

/// Adds a row to the run that it came from, which it begins if need be.
void add_row(std::vector<BenchRun>& runs, const Cells& cells);

}  // namespace laptime::bench
