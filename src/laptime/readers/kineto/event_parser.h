// The fast path of the Kineto reader: parses a block of whole events in one walk over its tokens.
#pragma once

#include "laptime/readers/json/block_cutter.h"
#include "laptime/readers/json/tokeniser.h"
#include "laptime/readers/kineto/batch.h"

namespace laptime::kineto {

/// Adds the events in `block` to `batch`. The block must hold only events, each followed by a
/// comma, with nothing that the exact scan would repair. Otherwise the result is false, and some
/// events may have been added.
bool parse_events(json::TextBlock& block, json::Tokeniser& tokeniser, Batch& batch);

}  // namespace laptime::kineto
