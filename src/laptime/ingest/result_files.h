// From a PATH to the results in its files.
#pragma once

#include "laptime/ingest/inputs.h"
#include "laptime/readers/results/reader.h"

namespace laptime {

/// Those of benchmarks' own files; other files are passed over. A pipe must have been opened, by
/// `holds_traces`, and stays open if it is no such file.
std::vector<Run> read_result_files(const Listing& inputs, Warnings& warnings,
                                   const TableOptions& options = {});

/// For a command that could not read `path` as traces or a log. If it holds benchmarks' results,
/// throws a message that says so.
void refuse_results(const std::string& path);

/// Those of typed tables. A file that was named is refused if it has a table's ending and is none.
std::vector<Run> read_table_files(const Listing& inputs, const TableOptions& options,
                                  Warnings& warnings);

}  // namespace laptime
