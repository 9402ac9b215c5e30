// Where the results of `laptime bench` are kept, besides its reports.
#pragma once

#include "laptime/model/bench/rows.h"

namespace laptime::bench {

/// The paths, without their endings, of the files that keep a device's results.
struct HistoryStems {
  std::string series;  ///< Of the CSV that all results on this device are added to.
  std::string dated;   ///< Of a new file for these results alone.
};

HistoryStems history_stems(const std::string& folder, const BenchRun& run);

/// Returns whether a dated file in `folder` has the same content as `path`. A results.json that -o
/// wrote has no such copy.
bool has_dated_copy(const std::string& path, const std::string& folder);

/// A file with the rows so far, for a benchmark that its launcher may kill.
class PartialResults {
 public:
  /// The file goes into `folder`, or else beside `report_file`. If both are empty, nothing is
  /// saved.
  PartialResults(const std::string& folder, const std::string& report_file);

  /// Throws if the file cannot be written.
  void save(BenchRun so_far);
  void discard() const;

 private:
  std::string stem_;
  std::string written_;
};

}  // namespace laptime::bench
