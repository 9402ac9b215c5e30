// The fast path: one walk over the tokens of a block of whole events.
#pragma once

#include "laptime/readers/json/block_cutter.h"
#include "laptime/readers/json/tokeniser.h"
#include "laptime/readers/kineto/batch.h"

namespace laptime::kineto {

/// Adds the events in `block`, each followed by a comma, to `batch`. Returns false, perhaps having
/// added some, unless the block is exactly that and the exact scan would change nothing in it.
bool parse_events(json::TextBlock& block, json::Tokeniser& tokeniser, Batch& batch);

}  // namespace laptime::kineto
