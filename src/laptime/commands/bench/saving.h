// Writes the files of `laptime bench --output-dir`, with the guards against overwriting that all
// commands share. measure/bench/result_files.h names them.
#pragma once

#include "laptime/model/bench/rows.h"
#include "laptime/report/report.h"

namespace laptime::cli {

/// Replaces results.json and report.md. The two files that are named for the device keep all
/// results: each gets a new JSON file, and more lines of one CSV.
void save_bench_folder(const std::string& folder, const bench::BenchRun& run, Report& report);

}  // namespace laptime::cli
