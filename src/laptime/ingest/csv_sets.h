// Collects the files of each CSV set as an input's streams go by, in whatever order they do.
#pragma once

#include <map>

#include "laptime/base/io/source.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

class RocprofCsvSet;

class CsvSets {
 public:
  /// `read` throws if the set is of no use.
  using Visitor =
      std::function<void(const std::string& name, const std::function<std::vector<Trace>()>& read)>;

  /// Takes a stream that is named as part of a set. False for any other, which it does not open.
  bool take(const std::string& name, const std::function<PeekedSource&()>& open);

  /// A set goes by the name of its kernels' file, or else of its first.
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
