// From a PATH to its Runs. This is the way in for every command that compares.
//
// In a PATH, run records come first; then traces; then benchmarks' results, with any tables beside
// them; then logs; and tables where there is nothing else.
#pragma once

#include "laptime/ingest/run_options.h"
#include "laptime/model/record/sweep_file.h"
#include "laptime/model/run.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {

struct RunSet {
  std::vector<Run> runs;
  std::vector<SweepFile> sweeps;  ///< Their plans say how to compare their points.
  Warnings warnings;
};

/// Returns every run in the paths. Throws for a path that holds none.
RunSet read_runs(const std::vector<std::string>& paths, const RunOptions& options);

/// The same for some files that are no records.
RunSet read_runs(Listing files, const RunOptions& options);

/// Throws SeveralRuns if the path holds several runs, and Error for one that did not pass.
Run read_run(const std::string& path, const RunOptions& options, Warnings& warnings);

/// Returns the steps of one run. Here, a folder's logs come before its traces.
StepStatistics read_steps(const std::string& path, const RunOptions& options);

}  // namespace laptime
