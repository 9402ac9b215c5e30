// Finds the steps of a model that generates tokens, in a trace that does not mark them.
#pragma once

#include "laptime/analysis/rank/markers.h"

namespace laptime {

/// A pass is a call of the function with which a known server runs its model. Without stacks, it is
/// the work up to the choice of a token. Returns nothing for training, and where the `repeats` of a
/// period already are the passes.
std::optional<Markers> find_passes(const Trace& trace, const Links& links,
                                   const PagedTable<Category>& categories,
                                   std::span<const Nanos> repeats);

}  // namespace laptime
