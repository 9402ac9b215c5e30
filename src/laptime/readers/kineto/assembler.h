// Merges the batches of a file into whole Traces, one for each rank in the file. Each batch has ids
// of its own, which are translated to those of the whole file.
#pragma once

#include <vector>

#include "laptime/readers/common/arguments_cache.h"
#include "laptime/readers/kineto/batch.h"
#include "laptime/readers/kineto/details.h"

namespace laptime::kineto {

class Assembler {
 public:
  void add_header(std::string_view key, std::string_view value);
  void add(Batch& batch);

  /// Returns the normalised traces in order of rank. The first carries `warnings`. Throws if no
  /// event was usable.
  std::vector<Trace> finish(Warnings warnings, bool cut_short) &&;

 private:
  [[nodiscard]] bool has_only_unknown_work() const;

  Trace all_;  // until `finish`, its LaneIds refer to lane_keys_
  Pool<LaneId, char, std::string_view> lane_keys_;
  ArgumentsCache arguments_;
  SpanEdges edges_{all_.pager()};
  Header header_;
  SkippedEvents skipped_;
  DetailParser details_;
};

}  // namespace laptime::kineto
