// Reads the many runs of a history. A folder of files is the store.
//
// Unlike elsewhere, files that lie side by side are runs of their own, unless they show that they
// are ranks of one job or were made by one `run --repeats`. Only a summary of each run is kept.
#pragma once

#include "laptime/ingest/run_options.h"
#include "laptime/model/machine/variables.h"
#include "laptime/model/run.h"

namespace laptime {

/// A line of a run's ledger, in whatever phase and scope; or a stage of its log.
struct StoredLine {
  std::uint64_t id = 0;
  std::uint64_t operation = 0;  ///< The same at any shapes and types.
  Category category = Category::kOther;
  Nanos time{};
  double calls = 0;
};

std::uint64_t stored_line_id(const LineKey& key);

struct StoredRun {
  std::string name;
  Run summary;  ///< It has no job and no alternatives.
  bool is_traced = false;
  std::vector<StoredLine> lines;  ///< In order of id.
  std::string commit;
  std::string started;
  Variables versions;  ///< These are among its facts too.
  std::function<Run()> read_whole;
};

/// It has no `read_whole`.
StoredRun summarise_run(const Run& run);

struct Store {
  std::vector<StoredRun> runs;  ///< In the order that they were given in.
  Warnings warnings;
};

/// With `splits`, a record of several benchmarks' results gives a run for each. A file that holds
/// no run gets a warning; it throws if none does.
Store read_store(const std::vector<std::string>& paths, const RunOptions& options, bool splits);

}  // namespace laptime
