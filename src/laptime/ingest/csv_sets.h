// Collects the CSV files of each rocprofv3 run while an input's streams are visited, in any order.
#pragma once

#include <map>

#include "laptime/base/io/source.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

class RocprofCsvSet;

class CsvSets {
 public:
  /// Is given the name of a set, and a function that returns its traces or throws if it is
  /// unusable.
  using Visitor =
      std::function<void(const std::string& name, const std::function<std::vector<Trace>()>& read)>;

  /// Reads a stream whose name makes it part of a set, and returns true. Returns false for any
  /// other stream, without opening it.
  bool take(const std::string& name, const std::function<PeekedSource&()>& open);

  /// Visits each set. A set is named after its kernel trace, or else after its first file.
  void finish(const Visitor& visit) &&;

 private:
  struct Set {
    std::string name;
    std::shared_ptr<RocprofCsvSet> reader;
    std::string failure;
    bool has_timeline = false;
  };

  std::map<std::string, Set> sets_;
};

}  // namespace laptime
