// Reads the CSV files of one rocprofv3 run. Each file holds one kind of record, which its header
// identifies.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/readers/common/recording.h"

namespace laptime {

/// Returns whether one of the first lines is a header of rocprofv3's.
bool is_rocprof_csv(std::string_view head);

class RocprofCsvSet {
 public:
  RocprofCsvSet();

  /// Files may come in any order. Tables of counters and totals hold nothing of use, and are
  /// skipped. Throws if a file's times cannot be trusted, and the set must not be used after that.
  void add(PeekedSource& source, const std::string& name);

  /// Throws if the files held nothing of use.
  std::vector<Trace> finish() &&;

 private:
  class FileReader;

  struct File {
    std::string name;
    Interval times;  // from its first start to its last
    bool has_kernels = false;
  };

  void drop_unrelated_files();

  Recording recording_;
  StringPool guids_;
  std::vector<File> files_;
  std::map<std::int64_t, Device> agents_;
};

}  // namespace laptime
