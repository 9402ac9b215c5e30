// The fast path of the Kineto reader: parses a run of whole events in one pass.
#pragma once

#include <string_view>
#include <vector>

#include "laptime/readers/json/tokeniser.h"
#include "laptime/readers/kineto/batch.h"
#include "laptime/readers/kineto/layouts.h"

namespace laptime::kineto {

/// Parses one run of events after another into its batch. The events of a trace repeat, so from run
/// to run it keeps their layouts, and the batch keeps its ids, up to a limit on memory.
class EventParser {
 public:
  /// Replaces the rows of the batch with the events in `text`, which must be part of padded text.
  /// It must hold only events, each followed by a comma, with nothing that the exact scan would
  /// repair. Otherwise the result is false, and the batch is empty.
  bool parse(std::string_view text);

  /// Forgets everything. This must follow a parse whose batch was not assembled, since its lanes
  /// would otherwise reach the trace with the next.
  void reset();

  Batch& batch() { return batch_; }

 private:
  const char* parse_event(const char* at);
  template <std::size_t Depth>
  const char* read_members(const char* at);

  Batch batch_;
  Layouts layouts_;
  std::vector<EventMember> members_;
  json::Tokeniser unescaper_;
};

}  // namespace laptime::kineto
