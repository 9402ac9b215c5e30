// Reads the benchmark results and the tables in a PATH.
#pragma once

#include "laptime/ingest/inputs.h"
#include "laptime/readers/results/reader.h"

namespace laptime {

/// Returns the runs in benchmarks' result files, and skips other files. A pipe must have been
/// opened by `holds_traces`, and stays open if it holds no results.
std::vector<Run> read_result_files(const Listing& inputs, Warnings& warnings,
                                   const TableOptions& options = {});

/// Throws a message that says so if `path` holds benchmarks' results. A command calls this when it
/// could not read `path` as traces or as a log.
void refuse_results(const std::string& path);

/// Returns the runs in tables, such as CSV files. A file that the user named is refused if it has a
/// table's ending and is no table.
std::vector<Run> read_table_files(const Listing& inputs, const TableOptions& options,
                                  Warnings& warnings);

}  // namespace laptime
