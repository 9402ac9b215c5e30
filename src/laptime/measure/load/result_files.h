// Where the results of `laptime load` are kept: in a result file as vLLM's benchmark writes it, in
// a run record, and in the record of a `laptime run` that the load is part of.
#pragma once

#include "laptime/measure/load/session.h"
#include "laptime/report/report.h"

namespace laptime {

/// The options that ask for a result file.
struct ResultFileOptions {
  bool saves = false;
  bool appends = false;
  std::string folder;
  std::string name;  ///< If empty, the file is named as by vLLM's benchmark.

  [[nodiscard]] bool is_wanted() const { return saves || appends || !name.empty(); }
};

std::string result_file_path(const ResultFileOptions& options, const LoadResult& result);

/// Writes a line of JSON for each point. With `appends`, they follow the lines that the file has.
void write_result_file(const std::string& path, const LoadResult& result, bool appends);

/// Makes `folder` a run record, with the text of `report` as its log.
void write_load_record(const std::string& folder, const LoadResult& result, const Report& report,
                       const std::vector<std::string>& command, const std::string& started);

/// Under `laptime run`, adds a result file to that run's record, unless one of the paths in
/// `written` already lies there.
void save_in_enclosing_run(const LoadResult& result, const std::vector<std::string>& written);

}  // namespace laptime
