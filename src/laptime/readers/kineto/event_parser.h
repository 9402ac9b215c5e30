// The fast path: simdjson over a block of whole events.
#pragma once

#include <memory>

#include "laptime/readers/json/block_cutter.h"
#include "laptime/readers/kineto/batch.h"

namespace laptime::kineto {

class EventParser {
 public:
  EventParser();
  EventParser(const EventParser&) = delete;
  EventParser& operator=(const EventParser&) = delete;
  ~EventParser();

  /// Adds the events in `block`, each followed by a comma, to `batch`. Returns false, perhaps
  /// having added some, unless the block is exactly that and the exact scan would change nothing.
  bool parse(json::TextBlock& block, Batch& batch);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace laptime::kineto
