// Reads the CSV files of one rocprofv3 run. Each holds one kind of record, told by its header.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/readers/common/recording.h"

namespace laptime {

/// Whether a header of rocprofv3's is among the first lines.
bool is_rocprof_csv(std::string_view head);

class RocprofCsvSet {
 public:
  RocprofCsvSet();

  /// Files come in any order. Tables of counters and totals hold nothing of use, and are passed
  /// over. Throws for a file whose times cannot be trusted, after which the set is of no use.
  void add(PeekedSource& source, const std::string& name);

  /// Throws if the files held nothing of use.
  std::vector<Trace> finish() &&;

 private:
  class FileReader;

  struct Part {
    std::string name;
    Interval times;
    bool kernels = false;
  };

  void drop_strangers();

  Recording recording_;
  StringPool runs_;
  std::vector<Part> parts_;
  std::map<std::int64_t, Device> agents_;
};

}  // namespace laptime
