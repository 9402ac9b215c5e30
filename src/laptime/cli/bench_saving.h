// The files of `laptime bench --output-dir`.
#pragma once

#include "laptime/bench/rows.h"
#include "laptime/report/report.h"

namespace laptime::cli {

/// results.json and report.md are replaced. The two that are named for the device keep every run: a
/// new JSON, and more lines of a CSV.
void save_bench_folder(const std::string& folder, const bench::BenchRun& run, Report& report);

}  // namespace laptime::cli
